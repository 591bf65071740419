<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="6" failures="3" errors="0" time="1.869">
    <testsuite name="calc.test.js" timestamp="2026-12-25T21:14:33.836Z" tests="5" failures="2" errors="0" skipped="1" time="0.019667042">
        <testcase classname="calc.test.js" name="calc &gt; adds" time="0.015487913">
            <failure message="expected -1 to be 5 // Object.is equality" type="AssertionError">
AssertionError: expected -1 to be 5 // Object.is equality

- Expected
+ Received

- 5
+ -1

 ❯ calc.test.js:2:34
            </failure>
        </testcase>
        <testcase classname="calc.test.js" name="calc &gt; division &gt; divides" time="0.001036835">
            <failure message="division by zero" type="RangeError">
RangeError: division by zero
 ❯ calc.test.js:3:60
            </failure>
        </testcase>
        <testcase classname="calc.test.js" name="calc &gt; keeps zero" time="0.000276348">
        </testcase>
        <testcase classname="calc.test.js" name="calc &gt; keeps one" time="0.000369653">
        </testcase>
        <testcase classname="calc.test.js" name="calc &gt; raises" time="0">
            <skipped/>
        </testcase>
    </testsuite>
    <testsuite name="io.test.js" timestamp="2026-12-25T21:14:33.908Z" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="io.test.js" name="io.test.js" time="0">
            <failure message="Failed to load url ./missing (resolved id: ./missing) in /workspace/io.test.js. Does the file exist?" type="Error">
Error: Failed to load url ./missing (resolved id: ./missing) in /workspace/io.test.js. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/dep-BK3b2jBa.js:51969:17
            </failure>
        </testcase>
    </testsuite>
</testsuites>
