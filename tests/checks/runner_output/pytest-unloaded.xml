<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="6" time="0.126" timestamp="2026-12-25T21:14:12.736878+00:00"><testcase classname="" name="test_io" time="0.000"><error message="collection failure">ImportError while importing test module '/workspace/test_io.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_io.py:1: in &lt;module&gt;
    import missing
E   ModuleNotFoundError: No module named 'missing'</error></testcase><testcase classname="test_calc.Calc" name="test_add" time="0.002"><failure message="AssertionError: -1 != 5">self = &lt;test_calc.Calc testMethod=test_add&gt;

    def test_add(self):
        """Adds two numbers."""
&gt;       self.assertEqual(2 - 3, 5)
E       AssertionError: -1 != 5

test_calc.py:5: AssertionError</failure></testcase><testcase classname="test_calc.Calc" name="test_divide" time="0.001"><failure message="ZeroDivisionError: division by zero">self = &lt;test_calc.Calc testMethod=test_divide&gt;

&gt;   def test_divide(self): 1 / 0
                           ^^^^^
E   ZeroDivisionError: division by zero

test_calc.py:6: ZeroDivisionError</failure></testcase><testcase classname="test_calc.Calc" name="test_one" time="0.005" /><testcase classname="test_calc.Calc" name="test_power" time="0.001"><skipped type="pytest.skip" message="later">/workspace/test_calc.py:9: later</skipped></testcase><testcase classname="test_calc.Calc" name="test_zero" time="0.001" /></testsuite></testsuites>