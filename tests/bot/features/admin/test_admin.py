import pytest

from tests.standins.model import chunk

pytestmark = pytest.mark.both_databases


async def admin(chat, line, channel="general", **more):
    return await chat.mention("boss", channel, f"/confidant {line}", admin=True, **more)


def costing(tokens):
    return ["Noted.", chunk({}, "stop") | {"usage": {"total_tokens": tokens}}]


@pytest.mark.parametrize("line", ["persona A pirate", "role 1", "usage", "limits", "erase @ana", "audit"])
async def test_only_an_admin_in_a_channel_can_use_it(chat, line):
    assert "Only an admin" in (await chat.mention("ana", "general", f"/confidant {line}")).reply
    assert "in a channel" in (await chat.direct("boss", f"/confidant {line}", admin=True)).reply


async def test_a_channels_persona_beats_its_spaces_and_neither_goes_further(chat, model):
    await admin(chat, "persona You are a pirate.")
    await admin(chat, "persona channel You are a librarian.", channel="books")
    await chat.mention("ana", "general", "Hello")
    await chat.mention("ana", "books", "Hello")
    await chat.mention("ana", "general", "Hello", space="elsewhere")
    await chat.direct("ana", "Hello")
    await admin(chat, "persona channel reset", channel="books")
    await chat.mention("ana", "books", "Hello")
    assert [prompt.split()[3].strip(".,") for prompt in model.prompts[:2]] == ["pirate", "librarian"]
    assert ["pirate" in prompt for prompt in model.prompts[2:]] == [False, False, True]


async def test_erasing_a_person_takes_only_what_they_said_in_that_space_and_shows_none_of_it(chat):
    await chat.mention("ana", "general", "/remember Owns a quokka")
    await chat.mention("ana", "general", "/remember Owns a wombat", space="elsewhere")
    await chat.direct("ana", "/remember Owns an emu")
    await chat.mention("Ana", "general", "/remember Owns a yak")
    preview = await admin(chat, "erase @ana")
    assert "quokka" not in preview.reply
    assert preview.memories == []
    await chat.press("boss", "Erase", channel="general", admin=True)
    assert await chat.facts("ana") == ["Owns a wombat", "Owns an emu"]
    assert await chat.facts("Ana") == ["Owns a yak"]


async def test_a_former_admins_button_erases_nothing(chat):
    await chat.mention("ana", "general", "/remember Owns a quokka")
    await admin(chat, "erase <@ana>")
    assert "Only an admin" in (await chat.press("boss", "Erase", channel="general")).reply
    assert await chat.facts("ana") == ["Owns a quokka"]


async def test_the_audit_says_who_changed_what_in_this_space_without_any_text(chat):
    await admin(chat, "persona You are a pirate.")
    await admin(chat, "channel off")
    audit = (await admin(chat, "audit")).reply
    assert "boss (boss) set the persona" in audit
    assert "set the mode to off" in audit
    assert "pirate" not in audit
    assert "persona" not in (await admin(chat, "audit", space="elsewhere")).reply


async def test_a_spent_budget_says_when_to_come_back_and_leaves_a_persons_controls(start_chat, model):
    chat = await start_chat(CONFIDANT_PERSON_BUDGET="100")
    model.say(costing(100))
    await chat.mention("ana", "general", "The quokka bites")
    for text in ("Hello?", "/ask Hello?"):
        assert "Come back in" in (await chat.direct("ana", text)).reply
    assert len(model.requests) == 1
    assert (await chat.direct("ben", "Hello")).reply == "Noted."
    assert (await chat.direct("ana", "/memory export")).files
    assert "Paused" in (await chat.direct("ana", "/memory pause")).reply
    assert "Forgotten" in (await chat.forget("ana", "quokka")).reply


@pytest.mark.parametrize("amount", ["1500", "1,500", "1.5K", "1 500 tokens"])
async def test_a_spaces_budget_counts_everyone_there_and_their_private_questions(chat, model, amount):
    await admin(chat, f"limits space {amount}")
    model.say(costing(1000), costing(500))
    await chat.mention("ana", "general", "Hello")
    await chat.mention("ben", "general", "/ask Hello")
    assert "budget of 1,500 tokens" in (await chat.mention("cy", "general", "Hello")).reply
    assert "1,500 today" in (await admin(chat, "usage")).reply
    assert (await chat.mention("cy", "general", "Hello", space="elsewhere")).reply == "Noted."


async def test_an_admin_cannot_raise_the_hosts_budget(start_chat):
    chat = await start_chat(CONFIDANT_SPACE_BUDGET="1")
    await admin(chat, "limits space 1m")
    await chat.mention("ana", "general", "Hello")  # Its cost is estimated, since none is reported.
    assert "used up" in (await chat.mention("ana", "general", "Hello")).reply


async def test_learning_is_counted_and_goes_without_the_model_once_the_budget_is_spent(start_chat, model):
    chat = await start_chat(CONFIDANT_PERSON_BUDGET="20")
    model.say(costing(1), costing(20))
    await chat.mention("ana", "general", "Hello")
    await chat.mention("ben", "general", "I am allergic to peanuts.")
    await chat.settle()
    assert len(model.learning_requests) == 1
    assert "used up" in (await chat.mention("ana", "general", "Hello")).reply
    assert await chat.facts("ben") == ["I am allergic to peanuts."]


async def test_the_hosts_lists_keep_strangers_from_spending_anything(start_chat, model):
    chat = await start_chat(
        CONFIDANT_ALLOW="Server: default; user:ana", CONFIDANT_BLOCK="role:muted,channel:news"
    )
    allowed = [await chat.direct("ana", "Hello"), await chat.mention("ben", "general", "Hello")]
    refused = [
        await chat.direct("stranger", "Hello"),
        await chat.direct("stranger", "/ask Hello"),
        await chat.mention("ben", "general", "Hello", space="elsewhere"),
        await chat.mention("ana", "news", "Hello"),
        await chat.mention("ana", "general", "Hello", roles=["muted"]),
    ]
    assert {answer.reply for answer in allowed} == {"Noted."}
    assert all("not allowed" in answer.reply for answer in refused)
    assert len(model.requests) == 2
    assert await chat.kept("stranger") == []


async def test_an_admins_lists_hold_in_their_space_alone(chat):
    await admin(chat, "limits block @ana")
    assert "not allowed" in (await chat.mention("ana", "general", "Hello")).reply
    assert (await chat.direct("ana", "Hello")).reply == "Noted."
    await admin(chat, "limits clear person ana")
    await admin(chat, "limits allow #books")
    assert (await chat.mention("ana", "books", "Hello")).reply == "Noted."
    assert "not allowed" in (await chat.mention("ana", "general", "Hello")).reply
    assert "Allowed: channel:books" in (await admin(chat, "limits")).reply


@pytest.mark.parametrize("everyone", ["everyone", "@everyone", "<!everyone>", "All"])
async def test_allowing_everyone_opens_the_bot_again_and_keeps_the_blocks(chat, everyone):
    await admin(chat, "limits block @bo")
    await admin(chat, "limits allow #books")
    await admin(chat, f"limits allow {everyone}")
    assert (await chat.mention("ana", "general", "Hello")).reply == "Noted."
    assert "not allowed" in (await chat.mention("bo", "general", "Hello")).reply


@pytest.mark.parametrize(("typed", "meant"), [("stauts", "status"), ("limit person 5", "limits")])
async def test_a_mistyped_command_suggests_the_nearest(chat, typed, meant):
    assert f"Did you mean /confidant {meant}?" in (await admin(chat, typed)).reply
