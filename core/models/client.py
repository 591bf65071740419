"""Calls the model of a tier, through LiteLLM's router."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from typing import Any

from core.models.catalog import DEFAULT_CONTEXT, ModelFacts, look_up
from core.models.config import ModelConfig, ModelError
from core.models.faults import SETTINGS, explain, unusable
from core.models.litellm_setup import load_litellm, warm_up
from core.models.tokens import count_tokens
from core.models.turns import Reply, Tier, ToolSpec, Turn
from core.models.wire import read_reply, with_call_ids, write_tools, write_turns

STREAMS = 8
"""Calls that stream at once. A stream costs twice the CPU, and platforms' edit rates could not show more."""


class _BrokenStream(Exception):
    """An answer began and did not finish. The router retries only what fails before that."""

    def __init__(self, facts: ModelFacts, cause: Exception) -> None:
        self.facts = facts
        self.cause = cause


class Models:
    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._models: dict[str, ModelFacts] = {}
        self._router: Any = None
        self._streams = 0
        self._loading: asyncio.Task[None] | None = None

    async def load(self) -> None:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._load))
        await asyncio.shield(self._loading)

    def has(self, tier: Tier) -> bool:
        return bool(self._names(tier))

    def sees(self, tier: Tier) -> bool:
        """Whether the tier's model reads images. Known after `load`."""
        facts = self._first(tier)
        return bool(facts and facts.sees)

    def context_tokens(self, tier: Tier) -> int:
        """How much the tier's model can read. Known after `load`, and a default until then."""
        facts = self._first(tier)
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
        """The next reply, or `ModelError`. `on_text` gets the text so far, which starts over on a retry."""
        if not self.has(tier):
            raise ModelError(f"No {tier} model is configured. Set {SETTINGS[tier]}.")
        await self.load()
        models = self._usable(tier)
        if not models:
            raise unusable(self._models[self._names(tier)[0]], tier)
        breaks = 0
        while True:
            streaming = on_text is not None and self._streams < STREAMS
            self._streams += streaming
            try:
                return await self._ask(tier, models, turns, tools, on_text if streaming else None)
            except _BrokenStream as broken:
                breaks += 1
                if breaks > self._config.retries:
                    models, breaks = models[models.index(broken.facts) + 1 :], 0
                if not models:
                    raise explain(broken.cause, broken.facts, tier, self._config) from None
            finally:
                self._streams -= streaming

    async def aclose(self) -> None:
        if self._router is not None:
            litellm = load_litellm()
            await litellm.close_litellm_async_clients()
            litellm.in_memory_llm_clients_cache.flush_cache()

    def _names(self, tier: Tier) -> tuple[str, ...]:
        return self._config.names.get(tier, ())

    def _usable(self, tier: Tier) -> list[ModelFacts]:
        models = (self._models.get(name) for name in dict.fromkeys(self._names(tier)))
        return [facts for facts in models if facts and facts.usable]

    def _first(self, tier: Tier) -> ModelFacts | None:
        known = (self._models.get(name) for name in self._names(tier))
        return next(iter(self._usable(tier) or known), None)

    def _load(self) -> None:
        litellm = load_litellm()
        models = {name: look_up(name, self._config) for tier in Tier for name in self._names(tier)}
        self._router = litellm.Router(
            model_list=[
                {"model_name": name, "litellm_params": facts.parameters, "model_info": {"id": name}}
                for name, facts in models.items()
                if facts.usable
            ],
            num_retries=self._config.retries,
            timeout=self._config.timeout,
            disable_cooldowns=True,
            ignore_invalid_deployments=True,
        )
        self._models = models
        warm_up()

    async def _ask(
        self,
        tier: Tier,
        models: Sequence[ModelFacts],
        turns: Sequence[Turn],
        tools: Sequence[ToolSpec],
        on_text: Callable[[str], None] | None,
    ) -> Reply:
        first, *fallbacks = (
            {"model": facts.name, "messages": write_turns(turns, facts.name, sees=facts.sees)}
            for facts in models
        )
        streaming = {"stream": True, "stream_options": {"include_usage": True}} if on_text else {}
        try:
            response = await self._router.acompletion(
                **first, **write_tools(tools), **streaming, fallbacks=fallbacks, enable_prompt_caching=True
            )
        except Exception as error:
            raise explain(error, models[0], tier, self._config) from None
        if on_text:
            facts, response = await self._gather(response, on_text)
        else:
            facts = self._answering(response)
        if not response.choices:
            raise explain(ValueError("the answer was empty"), facts, tier, self._config)
        reply = read_reply(response.choices[0].model_dump(mode="json", warnings=False), turns)
        usage = getattr(response, "usage", None)
        if not (usage and usage.prompt_tokens and usage.completion_tokens):
            usage = await asyncio.to_thread(_counted, turns, tools, reply)
        return reply.model_copy(update={"model": facts.name, "spend": facts.spend(usage)})

    def _answering(self, response: Any) -> ModelFacts:
        return self._models[response._hidden_params["model_id"]]

    async def _gather(self, stream: Any, on_text: Callable[[str], None]) -> tuple[ModelFacts, Any]:
        chunks, text = [], ""
        async with aclosing(stream):
            while True:
                try:
                    chunk = await anext(stream, None)
                except Exception as error:
                    raise _BrokenStream(self._answering(stream), error) from None
                if chunk is None:
                    break
                chunks.append(with_call_ids(chunk))
                if chunk.choices and (piece := chunk.choices[0].delta.content):
                    text += piece
                    on_text(text)
        return self._answering(stream), load_litellm().stream_chunk_builder(chunks)


def _counted(turns: Sequence[Turn], tools: Sequence[ToolSpec], reply: Reply) -> Any:
    """Usage for a server that reports none, so that a budget still binds."""

    def tokens(turn: Turn) -> int:
        calls = turn.tool_calls if isinstance(turn, Reply) else ()
        return count_tokens(turn.text + "".join(call.name + call.arguments for call in calls))

    read = sum(map(tokens, turns)) + sum(count_tokens(tool.model_dump_json()) for tool in tools)
    return load_litellm().Usage(prompt_tokens=read, completion_tokens=tokens(reply))
