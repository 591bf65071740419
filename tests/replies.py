"""The model's scripted replies."""

from tests.standins.model import call

SIZES = {"simple": (1, 2), "medium": (3, 4), "complex": (6, 8)}

ADD_SUBTRACT = call(
    "edit_file", path="calc.py", old="def add(", new="def subtract(a, b):\n    return a - b\n\n\ndef add("
)
BREAK_ADD = call("edit_file", path="calc.py", old="a + b", new="a * b")
MEND_ADD = call("edit_file", path="calc.py", old="a * b", new="a + b")


def estimate(level, **fields):
    files, tool_calls = SIZES[level]
    usual = {"domain": "known", "risk": "low", "changes": True, "reason": f"A {level} job.", "language": "en"}
    return call("estimate", **{"files": files, "tool_calls": tool_calls, **usual, **fields})


def findings(text="- `calc.py` holds the arithmetic; `test_calc.py` covers it."):
    return call("report_findings", findings=text)


def plan(*steps):
    return call(
        "report_plan",
        steps=steps or ["Add `subtract` to `calc.py`."],
        criteria=["`subtract(5, 3)` is 2."],
        risks=["None known."],
    )


def review(verdict="PASS", *faults):
    evidence = [{"criterion": "`subtract(5, 3)` is 2", "evidence": "read `calc.py`"}]
    return call("report_review", evidence=evidence, findings=faults, verdict=verdict)


def critique(verdict="APPROVE", evidence="Nothing checks the operands' types."):
    objection = {"severity": "low", "place": "calc.py:1", "evidence": evidence}
    return call("report_critique", findings=[objection], verdict=verdict)


def result(summary="The calculator now subtracts.", lesson=""):
    return call("report_result", summary=summary, lesson=lesson)


def write(path, content="x = 1\n"):
    return call("write_file", path=path, content=content)
