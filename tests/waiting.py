"""Waits for what announces nothing when it happens."""

import asyncio


async def eventually(condition, timeout=60):
    """Polls a plain or async condition, and returns its value."""
    async with asyncio.timeout(timeout):
        while True:
            result = condition()
            asks_a_server = asyncio.iscoroutine(result)
            if result := await result if asks_a_server else result:
                return result
            await asyncio.sleep(0.05 if asks_a_server else 0.005)
