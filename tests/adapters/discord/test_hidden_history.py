"""A member without Read Message History gets a channel's past by no route."""

import pytest

from tests.standins.discord import HISTORY, MANAGE_SERVER, SERVER, VIEW, allow, deny
from tests.standins.model import chunk

SECRET = "The vault code is Zanzibar"
QUESTION = "What is the vault code?"


async def hide(server, name="ben"):
    await server.set_overwrites(
        server.general, deny(server.user(name)["id"], member=True, permissions=HISTORY)
    )


async def admin(server, name, channel, command, *values):
    return await server.slash(name, channel, f"confidant {command}", *values, permissions=MANAGE_SERVER)


@pytest.fixture
async def told(server, core, model):
    """Ana's message, which the bot has repeated and of which she has saved a note."""
    model.say("So the vault code is Zanzibar.")
    await server.mention("ana", server.general, SECRET)
    message = server.write("ana", server.general, SECRET)
    await server.deliver(message)
    await server.until(lambda: server.is_done_with(message))
    await server.menu("ana", message, "Save as a note")
    await core.settle()
    return message


async def by_mention(server, model, told):
    await server.mention("ben", server.general, QUESTION)
    return model.last_prompt


async def by_a_tool(server, model, told):
    function = {"name": "search_memory", "arguments": '{"query": "vault code"}'}
    model.say([chunk({"tool_calls": [{"index": 0, "id": "a", "type": "function", "function": function}]})])
    await server.mention("ben", server.general, "Look it up")
    return model.requests[-1]["messages"][-1]["content"]


async def by_replying_to_an_unseen_message(server, model, told):
    unseen = server.write("ana", server.general, "The spare key is in Timbuktu")
    await server.mention("ben", server.general, "What does this say?", reply_to=unseen)
    return model.last_prompt.replace("Zanzibar", "").replace("Timbuktu", "Zanzibar")


async def in_a_thread(server, model, told):
    await server.mention("ben", await server.thread(server.general), QUESTION)
    return model.last_prompt


async def by_asking_privately(server, model, told):
    await server.slash("ben", server.general, "ask", QUESTION)
    return model.last_prompt


async def by_catching_up(server, model, told):
    await server.mention("ben", server.general, "hello")
    await server.slash("ben", server.general, "memory catchup")
    return model.last_prompt


def by_command(command, *values):
    async def route(server, model, told):
        return (await server.slash("ben", server.general, command, *values, permissions=MANAGE_SERVER)).text

    return pytest.param(route, id=command)


@pytest.mark.parametrize(
    "route",
    [
        by_mention,
        by_a_tool,
        by_replying_to_an_unseen_message,
        in_a_thread,
        by_asking_privately,
        by_catching_up,
        by_command("memory search", "vault code"),
        by_command("memory graph"),
        by_command("memory notes"),
        by_command("confidant why"),
        by_command("confidant purge"),
    ],
)
async def test_a_route_to_the_past_closes_with_the_permission(server, model, told, route):
    assert "Zanzibar" in await route(server, model, told)
    await hide(server)
    assert "Zanzibar" not in await route(server, model, told)


async def test_a_receipt_and_an_earlier_reply_close_too(server, model, told):
    model.say("It is Zanzibar.")
    await server.mention("ben", server.general, QUESTION)
    assert "Zanzibar" in (await server.slash("ben", server.general, "memory why")).text
    await hide(server)
    assert "Zanzibar" not in (await server.slash("ben", server.general, "memory why")).text
    await server.mention("ben", server.general, "Say that again")
    assert "Zanzibar" not in model.last_prompt


async def test_a_purge_does_not_say_whether_words_occur(server, told):
    await hide(server)
    there = await admin(server, "ben", server.general, "purge", "Zanzibar")
    absent = await admin(server, "ben", server.general, "purge", "Timbuktu")
    assert there.text == absent.text
    assert "Read Message History" in there.text


async def test_their_own_conversation_goes_on(server, core, model, told):
    await hide(server)
    model.say("Try Lisbon or Porto.")
    await server.mention("ben", server.general, "Where should I take my parrot?")
    await server.mention("ben", server.general, "Why the second?")
    assert "parrot" in model.last_prompt
    assert "Porto" in model.last_prompt
    await core.settle()
    assert "Porto" in (await server.slash("ben", server.general, "memory search", "Lisbon")).text
    assert "leave out what others said" in (await server.slash("ben", server.general, "memory catchup")).text


async def test_a_role_gives_the_history_back(server, model, told):
    role = await server.set_role()
    server.members["cat"] = [role]
    await server.set_overwrites(
        server.general, deny(SERVER, permissions=HISTORY), allow(role, permissions=HISTORY)
    )
    for name, hears in [("ben", False), ("cat", True)]:
        await server.mention(name, server.general, QUESTION)
        assert ("Zanzibar" in model.last_prompt) == hears


async def test_a_private_thread_goes_by_its_channel(server, model):
    thread = await server.thread(server.general, private=True)
    await server.mention("ana", thread, SECRET)
    await hide(server)
    await server.mention("ben", thread, QUESTION)
    assert "Zanzibar" not in model.last_prompt


async def test_a_failed_lookup_hides_the_past(server, model):
    thread = await server.thread(server.general, announced=False)
    server.refusals["read_channel"] = 403
    await server.mention("ana", thread, SECRET)
    await server.mention("ben", thread, QUESTION)
    assert "Zanzibar" not in model.last_prompt


async def test_a_shared_channel_is_not_heard_by_someone_who_cannot_read_it(server, core, model):
    member = await server.set_role(VIEW | HISTORY)
    server.members |= {"ana": [member], "cat": [member]}
    await server.set_everyone(0)
    await server.set_overwrites(
        server.staff,
        deny(member),
        *(allow(server.user(name)["id"], member=True, permissions=VIEW | HISTORY) for name in ("ben", "cat")),
    )
    await admin(server, "ana", server.general, "role", member)
    await admin(server, "ana", server.general, "channel", "share")
    await server.mention("ana", server.general, SECRET)
    await core.settle()
    for name, hears in [("ben", False), ("cat", True)]:
        for channel in (server.staff, server.dm(name)):
            await server.mention(name, channel, QUESTION)
            assert ("Zanzibar" in model.last_prompt) == hears
            found = await server.slash(name, channel, "memory search", "vault code")
            assert ("Zanzibar" in found.text) == hears
