<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="calc" time="0.019717" disabled="0" errors="0" tests="5" failures="2" skipped="1">
		<testcase name="adds" time="0.007666" classname="test" failure="Expected values to be strictly equal:-1 !== 5">
			<failure type="testCodeFailure" message="Expected values to be strictly equal:-1 !== 5">
Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

-1 !== 5

    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  -1 !== 5
  
      at TestContext.&lt;anonymous> (/workspace/calc.test.js:2:27)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17)
      at node:internal/test_runner/test:1133:71
      at node:internal/per_context/primordials:482:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:450:29)
      at node:internal/per_context/primordials:482:9
      at Array.map (&lt;anonymous>) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: -1,
    expected: 5,
    operator: 'strictEqual'
  }
}
			</failure>
		</testcase>
		<testsuite name="division" time="0.001293" disabled="0" errors="0" tests="1" failures="1" skipped="0">
			<testcase name="divides" time="0.000438" classname="test" failure="division by zero">
				<failure type="testCodeFailure" message="division by zero">
Error [ERR_TEST_FAILURE]: division by zero
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: RangeError [Error]: division by zero
      at TestContext.&lt;anonymous> (/workspace/calc.test.js:3:60)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17)
      at node:internal/test_runner/test:1133:71
      at node:internal/per_context/primordials:482:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:450:29)
      at node:internal/per_context/primordials:482:9
      at Array.map (&lt;anonymous>)
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="keeps zero" time="0.000274" classname="test"/>
		<testcase name="keeps one" time="0.000258" classname="test"/>
		<testcase name="raises" time="0.000208" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 5 -->
	<!-- suites 2 -->
	<!-- pass 2 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 353.889346 -->
</testsuites>
