"""Calls the model of a tier, with brief retries and its fallbacks.

LiteLLM's router would sleep through a long `Retry-After`, holding a worker, and retries no broken stream.
"""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from core.flow.value import well_formed
from core.models.catalog import DEFAULT_CONTEXT, ModelFacts, look_up
from core.models.config import ContextOverflow, ModelConfig, ModelError, ModelOptions, ModelOutage
from core.models.faults import SETTINGS, explain, unusable
from core.models.litellm_setup import load_litellm, warm_up
from core.models.reasoning import unopened_reasoning, without_reasoning
from core.models.request import Request, send
from core.models.turns import Reply, Tier, ToolSpec, Turn

STREAMS = 8
"""Watched calls that stream at once. A stream costs twice the CPU, and edit rates could not show more."""
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 5.0
"""Seconds between retries. A longer wait is left to the caller, who need not hold a worker for it."""


class Models:
    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._models: dict[Tier, list[ModelFacts]] = {}
        self._streams = 0
        self._reason_unannounced: set[str] = set()
        """Models whose replies have opened with reasoning and no opening tag."""
        self._loading: asyncio.Task[None] | None = None

    async def load(self) -> None:
        """Takes seconds, in a thread. Any number of tasks may wait for it, and be cancelled."""
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._load))
        await asyncio.shield(self._loading)

    def has(self, tier: Tier) -> bool:
        return bool(self._config.names.get(tier))

    def facts(self, tier: Tier) -> ModelFacts | None:
        """Of the model that the tier asks first. Known after `load`."""
        models = self._models.get(tier, [])
        return next((facts for facts in models if facts.usable), models[0] if models else None)

    def sees(self, tier: Tier) -> bool:
        """Whether the tier's model reads images. Known after `load`."""
        facts = self.facts(tier)
        return bool(facts and facts.sees)

    def context_tokens(self, tier: Tier) -> int:
        """How much the tier's model can read. Known after `load`, and a default until then."""
        facts = self.facts(tier)
        return facts.context_tokens if facts else self._config.context_tokens or DEFAULT_CONTEXT

    async def complete(
        self,
        tier: Tier,
        turns: Sequence[Turn],
        tools: Sequence[ToolSpec] = (),
        on_text: Callable[[str], None] | None = None,
        *,
        reason: bool = False,
    ) -> Reply:
        """The next reply, or `ModelError`. `on_text` gets the text so far, which starts over on a retry.

        With `reason`, a model that can reason does, unless its tier sets an effort of its own.
        """
        if not self.has(tier):
            raise ModelError(f"No {tier} model is configured. Set {SETTINGS[tier]}.")
        await self.load()
        watched = on_text is not None and self._streams < STREAMS
        # An unwatched reply may be long, and only a stream tells a slow model from a silent one.
        request = Request(turns, tools, reason, watched or on_text is None, on_text if watched else None)
        errors: list[ModelError] = []
        self._streams += watched
        try:
            for facts in self._models[tier]:
                if facts.usable:
                    try:
                        return await self._ask(request, facts, tier)
                    except ModelError as error:
                        errors.append(error)
        finally:
            self._streams -= watched
        raise _combined(errors) if errors else unusable(self._models[tier][0], tier)

    async def aclose(self) -> None:
        if self._models:
            litellm = load_litellm()
            await litellm.close_litellm_async_clients()
            litellm.in_memory_llm_clients_cache.flush_cache()

    def _load(self) -> None:
        config = self._config
        self._models = {
            tier: [
                look_up(name, config, config.options.get(tier, {}).get(name, ModelOptions()))
                for name in dict.fromkeys(names)
            ]
            for tier, names in config.names.items()
        }
        warm_up()

    async def _ask(self, request: Request, facts: ModelFacts, tier: Tier) -> Reply:
        if request.on_text:
            request = replace(request, on_text=self._only_the_answer(request.on_text, facts.name))
        for retries in count():
            try:
                reply, written = await send(request, facts, self._config)
                break
            except Exception as error:
                fault = explain(error, facts, tier, self._config)
            if not isinstance(fault, ModelOutage) or retries >= self._config.retries:
                raise fault
            if (fault.retry_after or 0) > LONGEST_PAUSE:
                raise fault
            back_off = min(FIRST_PAUSE * 2**retries, LONGEST_PAUSE) * random.uniform(0.75, 1)
            await asyncio.sleep(fault.retry_after or back_off)
        if unopened_reasoning(written):
            self._reason_unannounced.add(facts.name)
        return reply

    def _only_the_answer(self, on_text: Callable[[str], None], name: str) -> Callable[[str], None]:
        def show(written: str) -> None:
            if name in self._reason_unannounced and "</think>" not in written:
                return
            if answer := without_reasoning(well_formed(written), finished=False):
                on_text(answer)

        return show


def _combined(errors: Sequence[ModelError]) -> ModelError:
    """The first model's fault, as an outage if waiting could bring any of the models back."""
    first = errors[0]
    waits = [error.retry_after for error in errors if isinstance(error, ModelOutage)]
    if isinstance(first, ContextOverflow) or not waits:
        return first
    return ModelOutage(str(first), min(wait or 0 for wait in waits) or None)
