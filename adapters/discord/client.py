"""The discord.py client that both halves of the adapter share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import discord

from adapters.discord.faults import BAD_TOKEN, explain, rate_limited
from core.chat.platform import Refused, TryAgain

CALL_SECONDS = 30.0


class Client(discord.Client):
    """Caches servers, channels and roles while a gateway listens, and never messages or members."""

    def __init__(self, proxy: str | None = None) -> None:
        # Otherwise every start logs that voice will not work.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self._wanted = discord.Intents(guilds=True, messages=True, reactions=True)
        super().__init__(
            intents=self._wanted,
            max_messages=None,
            member_cache_flags=discord.MemberCacheFlags.none(),
            allowed_mentions=discord.AllowedMentions.none(),
            guild_ready_timeout=0,
            max_ratelimit_timeout=CALL_SECONDS,
            proxy=proxy,
        )
        self.private = False
        self.listener: Callable[[str, tuple[Any, ...]], None] | None = None

    @property
    def own_id(self) -> int:
        assert self.user, "log in first"
        return self.user.id

    @property
    def sees_content(self) -> bool:
        return self._wanted.message_content

    def adopt(self, app: discord.AppInfo) -> None:
        """Follow the app's settings: asking for an intent that is switched off closes the socket."""
        self.private = not app.bot_public
        self._wanted.message_content = (
            app.flags.gateway_message_content or app.flags.gateway_message_content_limited
        )

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if self.listener:
            self.listener(event, args)

    @asynccontextmanager
    async def trying(
        self, action: str, needs: str = "", seconds: float = CALL_SECONDS
    ) -> AsyncIterator[None]:
        """Bound the requests inside, and turn their failures into `TryAgain` or `Refused`."""
        try:
            async with asyncio.timeout(seconds):
                try:
                    yield
                except asyncio.CancelledError:
                    # Cancelled during a global rate limit, discord.py would hold all requests for ever.
                    if self.http._global_over:
                        self.http._global_over.set()
                    raise
        except discord.LoginFailure as error:
            raise Refused(BAD_TOKEN) from error
        except discord.RateLimited as error:
            raise rate_limited(error.retry_after) from error
        except discord.HTTPException as error:
            raise explain(error, action, needs) from error
        except (aiohttp.ClientError, OSError) as error:
            raise TryAgain(
                f"The bot could not {action}: Discord did not answer ({type(error).__name__}). "
                "Check the network, HTTPS_PROXY, and DISCORD_API_URL if it is set."
            ) from error
