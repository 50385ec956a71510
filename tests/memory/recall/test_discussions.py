"""A match brings its conversation, and the prompt says where each memory was said."""

import pytest

from tests.bot.features.sync.platform import PlatformWithHistory
from tests.bot.features.sync.test_history import backfill
from tests.standins.model import calling

both_databases = pytest.mark.both_databases
ASKED = "Our staging printer jams on every second sheet, any ideas?"
ANSWER = "Loosen the quokka screw a little"
QUESTION = "Has anyone solved the printer that keeps jamming?"
NOISE = [f"Lunch order number {number} is on its way up" for number in range(12)]


async def asks(chat, model, question=QUESTION, channel="random", **more):
    await chat.settle()
    await chat.mention("ana", channel, question, **more)
    return model.last_prompt


async def discuss(chat, link, **answer):
    await chat.set_mode("support", "share")
    await chat.chatter("ben", "support", ASKED, id="q")
    for number, line in enumerate(NOISE):
        await chat.chatter(f"eater{number}", "support", line)
    await chat.chatter("cy", "support", "Which tray?", id="tray", **{link: "q"})
    await chat.chatter(
        "dee", "support", ANSWER, id="a", **{link: "q" if link == "thread" else "tray"}, **answer
    )


@both_databases
@pytest.mark.parametrize("link", ["thread", "reply_to"])
async def test_a_question_brings_its_answers_together_and_in_order(chat, model, link):
    await discuss(chat, link)
    assert f'#support ben: "{ASKED}"\n  - cy: "Which tray?"\n  - dee: "{ANSWER}"' in await asks(chat, model)


async def test_a_thread_that_hangs_from_a_command_is_brought_without_its_fact(chat, model):
    await chat.set_mode("support", "share")
    await chat.mention("ben", "support", "/remember Is afraid of wombats", id="q")
    await chat.chatter("cy", "support", ASKED, thread="q")
    await chat.chatter("dee", "support", ANSWER, thread="q")
    prompt = await asks(chat, model)
    assert ANSWER in prompt and "wombats" not in prompt


@pytest.mark.parametrize("link", ["thread", "reply_to"])
async def test_a_reply_brings_its_question_even_after_both_are_edited(chat, model, link):
    await discuss(chat, link)
    await chat.chatter("ben", "support", f"{ASKED} Thanks.", edit="q")
    await chat.chatter("dee", "support", f"{ANSWER}, gently", edit="a")
    assert ASKED in await asks(chat, model, "What was that about a quokka screw?")


async def test_the_search_tool_brings_answers_too(chat, model):
    await discuss(chat, "thread")
    model.say(calling("search_memory", query="printer jams"))
    await asks(chat, model, "hello")
    assert ANSWER in model.requests[-1]["messages"][-1]["content"]


async def test_an_answer_by_name_is_found_where_nobody_uses_threads(chat, model):
    await chat.set_mode("support", "share")
    for user, line in [("ben", ASKED), *(("cy", line) for line in NOISE), ("dee", f"@ben {ANSWER}")]:
        await chat.chatter(user, "support", line)
    assert ANSWER in await asks(chat, model)


async def test_a_long_thread_gives_its_first_message_and_its_end(start_chat, model):
    chat = await start_chat(CONFIDANT_PROMPT_TOKENS="1500")
    await chat.set_mode("support", "share")
    await chat.chatter("ben", "support", ASKED, id="q")
    for number in range(90):
        await chat.chatter("cy", "support", f"Try number {number}: no luck", thread="q")
    await chat.chatter("ben", "support", ANSWER, thread="q")
    prompt = await asks(chat, model)
    assert all(line in prompt for line in (ASKED, "number 0:", ANSWER))
    assert prompt.count("no luck") < 45


async def test_replies_that_a_backfill_reads_before_their_parents_are_joined_up(chat, model):
    platform = PlatformWithHistory(chat.core)
    for text, message_id, parent in [(ANSWER, "a", "t"), (NOISE[0], "n", None), ("Which tray?", "t", "q")]:
        platform.add("cy", text, id=message_id, reply_to=parent)
    for line in NOISE:
        platform.add("dee", line)
    platform.add("ben", ASKED, id="q")
    await backfill(chat, "share")
    assert ANSWER in await asks(chat, model)


@pytest.mark.parametrize("hidden", ["unshared", "blocked", "deleted", "narrowed"])
async def test_a_discussion_brings_nothing_that_may_not_be_heard(by_classifier, chat, model, hidden):
    await discuss(chat, "thread")
    secret = "I am allergic to wombats"
    await chat.set_mode("support", "listen" if hidden == "unshared" else "share")
    await chat.mention("eve", "support", secret, thread="q", id="s")
    await chat.set_mode("support", "share")
    await chat.settle()
    if hidden == "blocked":
        await chat.mention("boss", "support", "/confidant limits block @eve", admin=True)
    elif hidden == "deleted":
        await chat.send(user="eve", channel="support", delete="s")
    elif hidden == "narrowed":
        await chat.direct("eve", "/memory edit 1 only in DMs")
    prompt = await asks(chat, model)
    assert (ANSWER in prompt, secret in prompt) == (True, False)


async def test_a_reply_goes_with_an_answer_that_it_was_brought_and_repeats(chat, model):
    await discuss(chat, "thread")
    model.say("Try the quokka screw.")
    await asks(chat, model)
    await chat.send(user="dee", channel="support", delete="a")
    assert "quokka" not in await asks(chat, model, "Again?")


async def test_a_change_of_plan_comes_with_the_plan(chat, model):
    await chat.set_mode("plans", "share")
    await chat.chatter(
        "ben", "plans", "The offsite will be at Hotel Aurora in Lisbon", at="2026-01-05T09:00Z"
    )
    for number in range(130):
        text = (
            f"Where is the offsite sign-up sheet number {number}?"
            if number % 2
            else f"Where is my pen {number}?"
        )
        await chat.chatter("cy", "plans", text, at="2026-01-06T09:00Z")
    await chat.chatter("ben", "plans", "Aurora in Lisbon is flooded, so Porto it is", at="2026-02-01T09:00Z")
    prompt = await asks(chat, model, "Which hotel is the offsite at?")
    assert prompt.index("Hotel Aurora") < prompt.index("Porto")


async def test_a_message_that_needs_no_memory_carries_none(chat, model):
    await discuss(chat, "thread")
    assert "Memories that may be relevant" not in await asks(chat, model, "What is the capital of Peru?")


async def test_a_threads_summary_has_its_root_and_goes_with_it(chat, model):
    await chat.set_mode("support", "listen")
    await chat.chatter("ben", "support", "The quokka printer jams", id="q", at="2026-01-05T09:00Z")
    for number in range(5):
        await chat.chatter("cy", "support", f"Tray {number} is fine", thread="q", at="2026-01-05T09:01Z")
    model.learning_default = lambda request: request["messages"][1]["content"].split('"')[1]
    await chat.settle()
    kinds = {
        m["kind"]: m["text"] for m in (await chat.mention("ana", "support", "/memory search quokka")).memories
    }
    assert kinds["summary"] == "The quokka printer jams"
    await chat.send(user="ben", channel="support", delete="q")
    await chat.settle()
    assert "quokka" not in (await chat.mention("ana", "support", "/memory search printer")).reply


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ({"text": "Hi"}, "in a DM, which only this person reads"),
        ({"text": "Hi", "channel": "ops", "access": "open"}, "#ops. Your answer is read by every member"),
        ({"text": "Hi", "channel": "ops", "access": "restricted"}, "read by only that channel's members"),
        ({"text": "Hi", "channel": "ops", "access": "external"}, "read by guests or outsiders too"),
        (
            {"text": "/ask Hi", "channel": "ops", "access": "open"},
            "#ops. Your answer is read by only this person",
        ),
        ({"text": "Hi", "channel": 'a\nb "c', "access": "open"}, '#"a b \\"c".'),
    ],
)
async def test_the_model_is_told_where_it_speaks_and_who_reads_that(chat, model, line, told):
    await chat.send(user="ana", **line)
    assert told in model.last_prompt


async def test_a_fact_marked_everywhere_leaves_its_channels_name_behind(chat, model):
    await chat.mention("ana", "layoffs", "/remember Keeps bees", "restricted")
    await chat.press("ana", "Everywhere")
    prompt = await asks(chat, model, "What do I keep?")
    assert ("Keeps bees" in prompt, "layoffs" in prompt) == (True, False)
    await chat.direct("ana", "What do I keep?")
    assert "#layoffs" in model.last_prompt


async def test_a_thread_that_hangs_from_a_reply_is_brought(chat, model):
    await chat.set_mode("support", "share")
    await chat.chatter("cy", "support", "Ask away", id="first")
    await chat.chatter("ben", "support", ASKED, id="q", reply_to="first")
    await chat.chatter("dee", "support", ANSWER, thread="q")
    assert ANSWER in await asks(chat, model)
