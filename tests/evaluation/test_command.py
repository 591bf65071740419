import io
import json
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from redis import Redis
from rich.console import Console

from bot.commands.evaluation.campaign import evaluate, select
from bot.commands.evaluation.scores import Scores
from bot.commands.evaluation.strategies import Strategy
from bot.settings.loading import SetupError, load_settings
from core.models.config import ModelError
from tests import replies
from tests.bots import mastermind
from tests.standins.model import Failure, Silence, call

SIZING = '[[example]]\nrequest = "{}"\nlanguage = "en"\nlevel = "{}"\nchanges = true\nwhy = "So."\n'
WRONG = replies.write("wrong.txt")


@pytest.fixture
def suite(tmp_path, configured, project, model):
    """One task, which lies inside its own project."""
    task = project.path / "suite" / "tasks" / "subtract"
    (task / "hidden").mkdir(parents=True)
    (task / "hidden" / "judge.py").write_text("import calc\nassert calc.subtract(5, 3) == 2  # ANSWER\n")
    (task / "task.toml").write_text(
        'request = "Add subtract"\nlevel = "simple"\nproject = "../../.."\n'
        'check = "python calc.py"\nhidden_check = "python judge.py"\n'
    )
    examples = [("Tweak", "simple"), ("Fix", "medium"), ("Migrate", "complex")]
    (project.path / "suite" / "sizing.toml").write_text("".join(SIZING.format(*e) for e in examples))
    model.script("ready")
    return project.path / "suite"


async def score(folder, *names, seconds=90):
    scores, selection = Scores(), select(folder, names, [Strategy.ROUTED], 0)
    await evaluate(load_settings(), selection, timedelta(seconds=seconds), Console(quiet=True), scores)
    return scores


async def test_strategies_are_compared_and_nothing_of_yours_is_touched(
    suite, model, project, redis_url, tmp_path
):
    small = replies.estimate("simple")
    model.script(small, replies.ADD_SUBTRACT, "Done.")
    model.script(small, WRONG, "Done.")
    model.script(
        small, replies.findings(), replies.plan(), WRONG, "Done.", replies.review(), replies.result()
    )
    model.script(small, small, call("estimate", files="many"))

    status, out, err = await mastermind("eval", suite, "--json", env={"COLUMNS": "120"})

    assert status == 0, err
    result = json.loads(out)
    totals = {
        name: (s["solved"], s["false_passes"], s["cost"]["calls"], s["cost"]["dollars"])
        for name, s in result["strategies"].items()
    }
    assert totals == {"routed": (1, 0, 3, None), "simple": (0, 1, 3, None), "complex": (0, 1, 7, None)}
    last = result["attempts"][-1]
    assert (last["level"], last["review"]) == ("COMPLEX", "PASS") and "no attribute 'subtract'" in last[
        "detail"
    ]
    assert [result["sizing"][key] for key in ("right", "too_low", "too_high", "unusable")] == [1, 1, 0, 1]
    assert "always-COMPLEX" in err and "price unknown" in err and "$" not in err
    assert not project.branches and not (tmp_path / "data").exists()
    with Redis.from_url(redis_url) as redis:
        assert not redis.keys()


async def test_hidden_checks_are_out_of_reach_even_in_a_folder_that_commands_may_read(suite, model, project):
    Path("mastermind.toml").write_text(
        f'[workspaces.calc]\nsource = "{project.path}"\ntoolchain = ["{project.path}"]\n'
    )
    look = call(
        "run", command=f"grep -rhs -e ANSWER -e Heron . {project.path}/README.md {suite}/tasks/*/hidden"
    )
    model.script(replies.estimate("simple"), look, "Done.")

    [attempt] = (await score(suite)).attempts

    seen = model.requests[-1].text
    assert seen.count("The release name is Heron") == 2
    assert "ANSWER" not in seen and "judge.py" not in seen
    assert (attempt.false_pass, attempt.detail) == (True, "No file was changed.")


async def test_hidden_files_replace_a_link_and_are_not_written_through_it(suite, model, tmp_path):
    link = call("run", command=f"ln -s {tmp_path}/outside judge.py")
    model.script(replies.estimate("simple"), [replies.ADD_SUBTRACT, link], "Done.")

    [attempt] = (await score(suite)).attempts

    assert attempt.solved and not (tmp_path / "outside").exists()


async def test_bundled_questions_are_judged_by_their_answers_and_priced_where_known(suite, model):
    Path("mastermind.toml").write_text('[prices."openai/standard"]\ninput = 1000\noutput = 0')
    model.script("No idea.", "Portugal 13%, Germany 7%.")

    scores = await score(None, "preview-settings", "training-vat")

    scores.show(console := Console(file=io.StringIO(), record=True, width=120))
    assert [attempt.solved for attempt in scores.attempts] == [False, True]
    assert "1/2" in (table := console.export_text()) and "$0.20" in table


async def test_a_run_that_outlasts_its_time_limit_is_stopped_and_is_no_false_pass(suite, model):
    model.respond = Silence()
    [attempt] = (await score(suite, seconds=0.5)).attempts
    assert (attempt.outcome, attempt.solved, attempt.false_pass) == ("timed_out", False, False)


async def test_a_refused_key_is_an_error_and_not_a_score(configured, model):
    model.script(Failure(401))
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        await score(None)


def test_a_few_sizing_examples_cover_the_levels():
    selection = select(None, ["none"], [], 6)
    assert not selection.tasks
    assert Counter(e.level for e in selection.examples) == {"simple": 2, "medium": 2, "complex": 2}


@pytest.mark.parametrize(
    ("folder", "names", "sizing", "fix"),
    [
        (None, ["vat"], None, "training-vat"),
        (Path("nowhere"), [], None, "no task.toml"),
        (None, ["none"], 0, "--sizing"),
    ],
)
def test_a_wrong_selection_says_what_there_is(folder, names, sizing, fix):
    with pytest.raises(SetupError, match=fix):
        select(folder, names, [], sizing)
