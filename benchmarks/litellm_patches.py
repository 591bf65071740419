"""What each of the replacements in LiteLLM saves: the work of one model call without it.

Function calls are counted, in every thread, because on a busy machine CPU time varies by more than they save.
"""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing
from itertools import count
from unittest.mock import patch

from benchmarks.table import show
from core.models.client import Models
from core.models.config import ModelConfig
from core.models.litellm_setup import REPLACED
from core.models.turns import Tier, User
from tests.standins.model import ModelStandIn

CALLS = 5
QUESTION = [User(text="What is the capital of France?")]
_events = count()


def _count(frame: object, event: str, argument: object) -> None:
    if event in ("call", "c_call"):
        next(_events)


async def function_calls(models: Models, *, streamed: bool) -> str:
    with patch("core.models.client.STREAMS", int(streamed)):
        for number in range(CALLS + 1):
            if number == 1:  # the first call fills caches
                began = next(_events)
            await models.complete(Tier.STANDARD, QUESTION, on_text=lambda _: None)
            await asyncio.sleep(0.2)  # LiteLLM's bookkeeping runs after the call has returned
    return f"{(next(_events) - began) / CALLS:,.0f}"


async def main() -> None:
    async with ModelStandIn() as model:
        model.respond = "The capital of France is Paris."
        config = ModelConfig(names={Tier.STANDARD: ("openai/gpt-4o",)}, api_base=model.url)
        async with aclosing(Models(config)) as models:
            await models.load()
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
            threading.setprofile(_count)
            sys.setprofile(_count)
            rows = []
            for case, left_out in {"None": [], **{r[1]: [r] for r in REPLACED}, "All": REPLACED}.items():
                with ExitStack() as stack:
                    for original in left_out:
                        stack.enter_context(patch.object(*original))
                    rows.append((case, *[await function_calls(models, streamed=s) for s in (False, True)]))
    show(("Replacement left out", "Function calls, whole", "Streamed"), *rows)


if __name__ == "__main__":
    asyncio.run(main())
