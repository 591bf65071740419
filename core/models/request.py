"""One request to one model: what is sent, how long it may take, and the reply that it gives."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from core.models.catalog import CRITIC_EFFORT, ModelFacts
from core.models.config import ModelConfig
from core.models.faults import Declined, PastDeadline
from core.models.images import within_limits
from core.models.litellm_setup import load_litellm
from core.models.stream import StreamedAnswer
from core.models.tokens import count_tokens
from core.models.turns import Reply, ToolResult, ToolSpec, Turn, User
from core.models.wire import Json, read_reply, with_cache_marks, write_tools, write_turns


@dataclass(frozen=True)
class Request:
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec]
    reason: bool
    stream: bool
    on_text: Callable[[str], None] | None


async def send(request: Request, facts: ModelFacts, config: ModelConfig) -> tuple[Reply, str]:
    """The reply, and its text as the model wrote it. Raises whatever went wrong, for `faults.explain`."""
    arguments = await _arguments(request, facts, config)
    try:
        async with asyncio.timeout(config.deadline) as overall, asyncio.timeout(config.timeout) as silence:
            response, lost = await load_litellm().acompletion(**arguments), {}
            if arguments["stream"]:
                answer = await _gather(response, request.on_text, silence, config.timeout)
                response, lost = answer.response(), answer.lost_fields()
    except TimeoutError:
        if overall.expired():
            raise PastDeadline from None
        raise
    if not (response and response.choices):
        raise ValueError("the answer was empty")
    choice = response.choices[0].model_dump(warnings=False)
    message = choice["message"] = choice["message"] | lost
    if not facts.is_claude:  # only its signatures are bound to the order of a reply's blocks
        message.pop("parts", None)
    refusal = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
    if refusal or choice.get("finish_reason") == "content_filter":
        raise Declined(refusal or "")
    reply = read_reply(choice, request.turns)
    usage = getattr(response, "usage", None)
    if not (usage and usage.prompt_tokens and usage.completion_tokens):
        usage = await asyncio.to_thread(_counted, request, reply)
    reply = reply.model_copy(update={"model": facts.name, "spend": facts.spend(usage)})
    return reply, message.get("content") or ""


async def _arguments(request: Request, facts: ModelFacts, config: ModelConfig) -> Json:
    turns = request.turns
    if facts.sees and any(isinstance(turn, User | ToolResult) and turn.images for turn in turns):
        turns = await asyncio.to_thread(list, map(_with_images_that_fit, turns))
    messages = write_turns(turns, facts.name, sees=facts.sees)
    if facts.provider == "openrouter" and facts.is_claude:
        messages = with_cache_marks(messages)
    arguments = {
        # Only a stream shows in which order Claude thought and called, and it wants that order back.
        "stream": request.stream or facts.is_claude,
        "enable_prompt_caching": True,
        "timeout": config.timeout,
        "max_retries": 0,
        **write_tools(request.tools),
        **facts.parameters,
        "messages": messages,
    }
    if request.reason and facts.reasons and "thinking" not in arguments:
        arguments.setdefault("reasoning_effort", CRITIC_EFFORT)
    if arguments["stream"]:
        arguments.setdefault("stream_options", {"include_usage": True})
    return arguments


def _with_images_that_fit(turn: Turn) -> Turn:
    if isinstance(turn, User | ToolResult) and turn.images:
        return turn.model_copy(update={"images": tuple(map(within_limits, turn.images))})
    return turn


async def _gather(
    stream: Any, on_text: Callable[[str], None] | None, silence: asyncio.Timeout, patience: float
) -> StreamedAnswer:
    answer, loop = StreamedAnswer(), asyncio.get_running_loop()
    async with aclosing(stream):
        async for chunk in stream:
            before = len(answer.text)
            if answer.add(chunk) and not silence.expired():
                silence.reschedule(loop.time() + patience)
            if on_text and len(answer.text) > before:
                on_text(answer.text)
    return answer


def _counted(request: Request, reply: Reply) -> Any:
    """Usage for a server that reports none, so that a budget still binds."""

    def tokens(turn: Turn) -> int:
        calls = turn.tool_calls if isinstance(turn, Reply) else ()
        return count_tokens(turn.text + "".join(call.name + call.arguments for call in calls))

    schemas = sum(count_tokens(tool.model_dump_json()) for tool in request.tools)
    read = sum(map(tokens, request.turns)) + schemas
    return load_litellm().Usage(prompt_tokens=read, completion_tokens=tokens(reply))
