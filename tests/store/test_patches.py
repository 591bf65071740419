"""Stored work grows with what changed."""

import random

from hypothesis import given
from hypothesis import strategies as st

from core.store import keys
from core.store.batch import Batch
from core.store.patches import split
from core.workspace.values import Patch

MB = 2**20


def lines(size):
    rng = random.Random(1)
    return [b"+%s\n" % rng.randbytes(30).hex().encode() for _ in range(size // 62)]


async def keep(store, pieces, stage, patch):
    """Returns how many bytes that sent."""
    batch = Batch("thread", store.keep, pieces)
    batch.work("run", stage, Patch(base="abc", patch=patch))
    async with store.redis.pipeline() as pipe:
        for command in batch.commands:
            pipe.execute_command(*command)
        await pipe.execute()
    return sum(len(word) for command in batch.commands for word in command if isinstance(word, bytes | str))


async def test_twenty_one_line_edits_beside_a_15_mb_change_write_little_and_leave_nothing_behind(store):
    change, pieces, written = lines(15 * MB), {}, 0
    await keep(store, pieces, "current", b"".join(change))
    for number in range(20):
        change.insert(number * 9_000, b"+an edit\n")
        written += await keep(store, pieces, "current", b"".join(change))

    assert written < 3 * MB
    assert sum(map(len, await store.redis.hvals(keys.work("run")))) < 15.2 * MB
    assert (await store.work("run", "current")).patch == b"".join(change)


async def test_a_stage_keeps_the_pieces_that_another_stage_drops(store):
    start, pieces = b"".join(lines(MB)), {}
    await keep(store, pieces, "start", start)
    await keep(store, pieces, "current", start)
    await keep(store, pieces, "current", b"")

    assert (await store.work("run", "start")).patch == start


@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 20_000)), max_size=4))
def test_any_patch_is_the_same_after_it_is_split_and_joined(parts):
    work = Patch(base="abc", patch=b"".join(part * times for part, times in parts), delivered=b"old")
    stored, pieces = split(work)
    assert stored.joined(pieces) == work
