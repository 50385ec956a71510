"""Several gateway connections, in one process or split over several."""

import asyncio
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import discord
import pytest
from sqlalchemy import select

from adapters.discord.connection import serve
from adapters.discord.servers import Servers
from memory.errors import OutageError, SetupError
from memory.records import Access, Person, Place, Span
from memory.store import schema
from tests.standins.discord import MESSAGE_CONTENT, PATIENCE, SERVER

HOME = (int(SERVER) >> 22) % 2
OTHER = 1 - HOME


@pytest.fixture
def sharded(standin, core, settings, connection_checks, monkeypatch):
    """Runs these shards of two, and gives a queue with an entry for each reconciliation that ends."""
    reconciled, reconcile = asyncio.Queue(), Servers.reconcile

    async def reconcile_and_tell(*arguments):
        reconciled.put_nowait(await reconcile(*arguments))

    async def no_wait(*_, **__):
        pass

    monkeypatch.setattr(Servers, "reconcile", reconcile_and_tell)
    monkeypatch.setattr(discord.Client, "before_identify_hook", no_wait)

    @asynccontextmanager
    async def sharded(*ids):
        chosen = settings(DISCORD_SHARD_COUNT=2, DISCORD_SHARD_IDS=",".join(map(str, ids)))
        bot = asyncio.create_task(serve(core, chosen, connection_checks.append))
        try:
            async with asyncio.timeout(PATIENCE):
                for _ in ids or range(2):
                    await reconciled.get()
                yield reconciled
        finally:
            bot.cancel()
            with suppress(asyncio.CancelledError):
                await bot

    return sharded


async def removed(core):
    return [row.key for row in await core.services.database.fetch(select(schema.spaces)) if row.left_at]


@pytest.mark.parametrize("shard", [0, 1])
async def test_only_shard_0_registers_commands(standin, sharded, connection_checks, shard):
    async with sharded(shard):
        assert connection_checks[-1]()
    assert list(standin.shards) == [shard]
    assert bool(standin.commands) == (shard == 0)
    assert not connection_checks[-1]()


async def test_shards_fall_back_without_the_message_content_intent(standin, sharded):
    standin.forbidden_intents = MESSAGE_CONTENT
    async with sharded():
        assert set(standin.shards) == {0, 1}
        assert "Noted." in (await standin.direct("ana", "Hello"))["content"]


async def test_a_server_of_another_process_is_not_removed_and_its_members_count(
    standin, running, sharded, core, attached
):
    async with running():
        await standin.mention("ana", standin.general, "I like tea")
    standin.members["ben"] = None
    ana, ben = (Person("discord", standin.user(name)["id"]) for name in ("ana", "ben"))
    async with sharded(OTHER):
        belongs = attached["discord"].belongs
        assert await belongs(ana, [SERVER], []) is True
        assert await belongs(ben, [SERVER], []) is False
        assert await belongs(ana, [], ["12345"]) is None
        assert await attached["discord"].is_full_member(ana, SERVER)
        with pytest.raises(OutageError):  # Its backfill is left for the other process.
            await attached["discord"].history(
                Place("discord", SERVER, standin.general, Access.OPEN),
                Span(now := datetime.now(UTC), now),
                "",
            )
    assert not await removed(core)


async def test_a_removal_is_found_only_by_a_new_session_of_the_servers_own_shard(standin, sharded, core):
    async with sharded() as reconciled:
        await standin.mention("ana", standin.general, "I like tea")
        standin.presence = "removed"
        for shard, expected in ((OTHER, []), (HOME, [f"discord/{SERVER}"])):
            await standin.shards[shard].send_json({"op": 9, "d": False})  # Invalid session.
            await reconciled.get()
            assert await removed(core) == expected


async def test_an_unreachable_gateway_is_not_tried_for_ever(standin, core, settings):
    nowhere = standin.environment["DISCORD_GATEWAY_URL"] + "/nowhere"
    with pytest.raises(SetupError, match="DISCORD_GATEWAY_URL"):
        await serve(core, settings(DISCORD_SHARD_COUNT=2, DISCORD_GATEWAY_URL=nowhere))
