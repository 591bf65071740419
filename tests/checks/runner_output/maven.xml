<?xml version="1.0" encoding="UTF-8"?>
<testsuite version="3.0.2" name="CalcTest" time="0.165" tests="5" errors="1" skipped="1" failures="1">
  <testcase name="raises" classname="CalcTest" time="0.0">
    <skipped message="void CalcTest.raises() is @Disabled"/>
  </testcase>
  <testcase name="one" classname="CalcTest" time="0.024"/>
  <testcase name="adds" classname="CalcTest" time="0.021">
    <failure message="expected: &lt;5&gt; but was: &lt;-1&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <5> but was: <-1>
	at org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
	at org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
	at org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:150)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:145)
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:531)
	at CalcTest.adds(CalcTest.java:3)
	at java.base/java.lang.reflect.Method.invoke(Method.java:569)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
]]></failure>
  </testcase>
  <testcase name="zero" classname="CalcTest" time="0.008"/>
  <testcase name="divides" classname="CalcTest" time="0.011">
    <error message="division by zero" type="java.lang.ArithmeticException"><![CDATA[java.lang.ArithmeticException: division by zero
	at CalcTest.divides(CalcTest.java:4)
	at java.base/java.lang.reflect.Method.invoke(Method.java:569)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
]]></error>
  </testcase>
</testsuite>