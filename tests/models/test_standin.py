from tests.models.examples import ask, both_protocols, failure_of
from tests.standins.model import call, slip


@both_protocols
async def test_a_scripted_argument_that_the_schema_lacks_is_refused(model, connect, name):
    model.script(call("read_file", path="a.py", lines=3))
    await failure_of(ask(connect(name)))
    assert "['lines']" in model.rejected[0]


async def test_a_deliberate_slip_goes_through(model, connect):
    model.script(slip("read_file", file="a.py"))
    assert (await ask(connect())).tool_calls[0].arguments == '{"file": "a.py"}'
