"""Imports LiteLLM so that it is offline and silent, and does no work that the bot has no use for."""

import logging
import os
from functools import cache
from typing import Any

_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",  # or it loads .env
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}


@cache
def load_litellm() -> Any:
    """Takes seconds the first time: call it in a thread."""
    os.environ.update(_ENVIRONMENT)
    import litellm

    litellm.suppress_debug_info = True  # or it prints to stdout
    litellm.disable_hf_tokenizer_download = True
    litellm.disable_token_counter = True
    litellm.drop_params = True
    litellm.modify_params = True  # Claude refuses earlier tool calls in a request that offers no tools
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True  # its records hold tracebacks and prompts
    _skip_call_logs()
    return litellm


def _skip_call_logs() -> None:
    """Even with no callback, LiteLLM prices and logs each call, in tasks and threads. No setting stops it."""
    from litellm import utils
    from litellm.litellm_core_utils.litellm_logging import Logging

    def skip(*args: object, **kwargs: object) -> None:
        pass

    async def skip_async(*args: object, **kwargs: object) -> None:
        pass

    for owner, name, replacement in (
        (utils, "dispatch_success_logging", skip),
        (Logging, "dispatch_success_handlers", skip_async),
        (Logging, "response_cost_calculator", skip),
    ):
        setattr(owner, name, replacement)
