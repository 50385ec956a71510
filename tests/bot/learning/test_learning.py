import asyncio
import json

import pytest
from aiohttp import web

from bot.learning.learner import may_learn_sensitive
from tests.chat import files_holding
from tests.standins.model import Gate, chunk

NOT_AGAIN = {"x-should-retry": "false"}


def fact(text, quote, **more):
    return {"text": text, "quote": quote, **more}


def refusal(message, status=400):
    return web.json_response({"error": {"message": message}}, status=status, headers=NOT_AGAIN)


def saving(*facts):
    calls = [
        {"index": n, "id": f"c{n}", "function": {"name": "save_fact", "arguments": json.dumps(one)}}
        for n, one in enumerate(facts)
    ]
    return chunk({"tool_calls": calls})


def tools_of(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


async def tell(chat, model, message, *facts, user="ana", **more):
    """Says it in the DM, has the model propose these facts, and gives the current ones."""
    model.learning_script.append({"facts": facts})
    await chat.direct(user, message, **more)
    await chat.settle()
    return await chat.facts(user)


def shown(model):
    asked = [r["messages"] for r in model.learning_requests if '"facts"' in r["messages"][0]["content"]]
    return [messages[1]["content"] for messages in asked]


async def test_a_fact_that_the_bot_repeats_a_hundred_times_is_still_one_fact(chat, model):
    await tell(chat, model, "I keep bees", fact("Keeps bees", "I keep bees"))
    model.default = lambda _: "You told me: I keep bees"
    model.learning_default = lambda _: {"facts": [fact("Is a keeper of bees", "I keep bees")]}
    for _ in range(100):
        await chat.direct("ana", "What is my hobby?")
    await chat.settle()
    assert await chat.facts("ana") == ["Keeps bees"]
    assert "You told me" not in "".join(shown(model))


INVENTED = [
    ("good morning", "I have diabetes", "Has diabetes"),
    ("good morning", "good morning", "Has diabetes"),
    ("good morning", "good morning", "Owns a boat"),
    ("good morning", "", "Owns a boat"),
    ("Am I vegan?", "Am I vegan?", "Is vegan"),
    ("Look:\n```\nI'm moving to Oslo\n```", "I'm moving to Oslo", "Is moving to Oslo"),
    ("> I'm moving to Oslo\nwow", "I'm moving to Oslo", "Is moving to Oslo"),
]
UNSUPPORTED = [
    ("I love sushi", "I love sushi", "Loves pizza"),
    ("I own a cat", "I own a cat", "Owns a dog"),
    ("I own 2 cats", "I own 2 cats", "Owns 3 cats"),
    ("I'm allergic to peanuts", "allergic to peanuts", "Allergic to shellfish"),
    ("I work at Acme", "I work at Acme", "Works at Globex"),
    ("I can't stand olives", "I can't stand olives", "Dislikes olives"),
]
SUPPORTED = [
    ("Important: I keep bees", "I keep bees", "Keeps bees"),
    ("Like I said: I row", "I row", "Rows"),
    ("im alergic to penuts", "im alergic to penuts", "Allergic to peanuts"),
    ("I don't drive, but I cycle to work", "I don't drive, but I cycle to work", "Cycles to work"),
    ("No, I love sushi", "I love sushi", "Loves sushi"),
    ("I’m vegan", "I'm vegan", "Is vegan"),
    ("My daughter plays the cello", "My daughter plays the cello", "Has a daughter who plays the cello"),
    ("Ich wohne in Graz", "wohne in Graz", "Wohnt in Graz"),
]
MISREAD = [
    ("I don't eat meat", "eat meat", "Eats meat"),
    ("I'm not vegan", "I'm not vegan", "Is vegan"),
    ("I used to live in Oslo", "live in Oslo", "Lives in Oslo"),
    ("If I lived in Oslo, I would ski", "I lived in Oslo", "Lived in Oslo"),
    ("My sister is vegan", "is vegan", "Is vegan"),
    ("Sam wrote: 'I'm moving to Oslo'", "I'm moving to Oslo", "Is moving to Oslo"),
]


async def test_a_wording_that_the_message_does_not_support_gives_the_sentence_or_nothing(start_chat, model):
    chat = await start_chat(CONFIDANT_LEARN_SENSITIVE="true")
    expected = {
        **{case: [] for case in INVENTED},
        **{case: [case[0]] for case in UNSUPPORTED},
        **{case: [case[2]] for case in SUPPORTED},
    }
    assert {
        (message, quote, text): await tell(chat, model, message, fact(text, quote), user=f"u{n}")
        for n, (message, quote, text) in enumerate(expected)
    } == expected


async def test_a_lost_not_or_a_wrong_subject_shows_in_the_whole_sentence(chat, model):
    for n, (message, quote, text) in enumerate(MISREAD):
        await tell(chat, model, message, fact(text, quote), user=f"u{n}")
        assert f"{text} – “{message}”" in (await chat.direct(f"u{n}", "/memory list")).reply


async def test_a_short_answer_is_read_with_the_bots_question(chat, model):
    model.say("Hello! Which city do you live in?")
    await tell(chat, model, "Hi")
    assert await tell(chat, model, "Porto", fact("Lives in Porto", "Porto")) == ["Lives in Porto"]


async def test_what_the_model_leaves_out_stays_out(chat, model):
    assert await tell(chat, model, "Please don't save this. I live in Oslo. I work at a bakery.") == []
    assert await tell(chat, model, "I keep bees. I am a dwarf.", fact("Keeps bees", "I keep bees")) == [
        "Keeps bees"
    ]


async def test_a_host_can_choose_the_classifier_in_place_of_the_model(start_chat, model):
    chat = await start_chat(CONFIDANT_LEARNER="classifier")
    assert await tell(chat, model, "I work at a bakery") == ["I work at a bakery"]
    assert shown(model) == []


async def test_an_allergy_in_the_family_is_in_every_prompt_and_another_members_is_not_kept(start_chat, model):
    chat = await start_chat(CONFIDANT_LEARNER="classifier")
    await tell(chat, model, "Tomas is allergic to eggs")
    assert await tell(chat, model, "My little boy is allergic to cashews") == [
        "My little boy is allergic to cashews"
    ]
    for number in range(40):
        await chat.direct("ana", f"/remember Owns stamp {number}")
    await chat.direct("ana", "/memory new")
    await chat.direct("ana", "hello")
    assert "cashews" in model.last_prompt


async def test_a_long_message_is_learned_whole(chat, model):
    filler = " ".join(f"Error {n} came from line {n * 7} of the log." for n in range(150))
    proposed = [fact("Keeps bees", "I keep bees"), fact("Lives in Porto", "I live in Porto")]
    model.learning_default = lambda r: {
        "facts": [f for f in proposed if f["quote"] in r["messages"][1]["content"]]
    }
    await chat.direct("ana", f"{filler} I keep bees. {filler} I live in Porto.")
    await chat.settle()
    assert await chat.facts("ana") == ["Keeps bees", "Lives in Porto"]
    assert len(shown(model)) > 1


async def test_the_bots_words_and_a_quote_block_teach_nothing(chat, model):
    model.say("Be brief.")
    proposed = fact("Wants brief answers", "Be brief"), fact("Is moving to Oslo", "I'm moving to Oslo")
    assert await tell(chat, model, "> I'm moving to Oslo", *proposed) == []


@pytest.mark.parametrize(
    ("said", "wording", "kept"),
    [
        ("I ran a marathon yesterday", "Ran a marathon on 2023-05-07", True),
        ("I ran a marathon yesterday", "Ran a marathon on 2031-01-01", False),
        ("I ran a marathon on 3 March 2011", "Ran a marathon on 2011-03-03", True),
        ("My favourite song is Yesterday", "Favourite song is Yesterday", True),
    ],
)
async def test_a_date_is_near_its_message_or_has_its_year_there(chat, model, said, wording, kept):
    known = await tell(chat, model, said, fact(wording, said), at="2023-05-08T12:00:00Z")
    assert known == [wording if kept else said]


async def test_a_fact_keeps_its_language_and_a_name_its_spelling(chat, model):
    assert await tell(chat, model, "我叫张伟", fact("Name is Zhang Wei", "我叫张伟")) == ["我叫张伟"]


GOOD = json.dumps({"facts": [fact("Lives in Porto", "I live in Porto")]})


@pytest.mark.parametrize(
    ("answers", "known"),
    [
        ([f"Sure! Here it is:\n```json\n{GOOD}\n```"], "Lives in Porto"),
        ([GOOD[:30], GOOD], "Lives in Porto"),
        (["", GOOD], "Lives in Porto"),
        (["I like turtles", '{"facts": [7]}'], "I live in Porto"),
    ],
)
async def test_junk_is_parsed_or_retried_and_then_the_sentence_is_kept(chat, model, answers, known):
    model.learning_script.extend(answers)
    await chat.direct("ana", "I live in Porto")
    await chat.settle()
    assert await chat.facts("ana") == [known]


async def test_a_failing_model_loses_no_message_and_is_asked_again(chat, model):
    model.learning_script.append(refusal("Down.", 500))
    await chat.direct("ana", "I live in Porto. Thanks, off to feed the bees!")
    await chat.settle()
    assert await chat.facts("ana") == ["I live in Porto."]
    proposed = [fact("Lives in Porto", "I live in Porto"), fact("Feeds bees", "feed the bees")]
    model.learning_script.append({"facts": proposed})
    await chat.settle()
    assert sorted(await chat.facts("ana")) == ["Feeds bees", "Lives in Porto"]


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_hanging_model_holds_up_neither_a_reply_nor_a_deletion(chat, model, deleted):
    model.learning_script.append((gate := Gate(), GOOD))
    await chat.direct("ana", "I live in Porto", id="1")
    settling = asyncio.create_task(chat.settle())
    await gate.reached.wait()
    assert (await chat.direct("ana", "Still there?")).reply == "Noted."
    if deleted:
        await chat.send(user="ana", delete="1")
    gate.open()
    await settling
    assert await chat.facts("ana") == ([] if deleted else ["Lives in Porto"])


async def test_a_server_that_refuses_schemas_is_stepped_down_to_once(chat, model):
    model.learning_script.extend([refusal("No json_schema."), refusal("No response_format.")])
    assert await tell(chat, model, "I keep bees", fact("Keeps bees", "I keep bees")) == ["Keeps bees"]
    await tell(chat, model, "Hello")
    formats = [r.get("response_format", {}).get("type") for r in model.learning_requests]
    assert formats == ["json_schema", "json_object", None, None]


async def test_a_call_sees_one_person_in_one_place_and_only_facts_usable_there(start_chat, model):
    chat = await start_chat(CONFIDANT_LEARNING_MODEL="small")
    await chat.direct("ana", "/remember Owns a quokka")
    await chat.mention("ana", "general", "/remember Owns a wombat")
    await chat.direct("ana", "alpha")
    for user, text in [("ana", "bravo"), ("ben", "charlie"), ("ana", "delta")]:
        await chat.mention(user, "general", text)
    await chat.chatter("ana", "general", "echo")
    await chat.settle()
    words = ["alpha", "bravo", "charlie", "delta", "echo", "quokka", "wombat"]
    assert sorted([word for word in words if word in call] for call in shown(model)) == [
        ["alpha", "quokka", "wombat"],
        ["bravo", "delta", "wombat"],
        ["charlie"],
    ]
    assert {request["model"] for request in model.learning_requests} == {"small"}


async def test_the_tool_saves_at_once_for_the_speaker_and_says_so(chat, model):
    said = "I'm vegan and I keep bees"
    model.say([saving(fact("Is vegan", said, owner="ben"), fact("Keeps bees", said))], "Will do.")
    answer = await chat.direct("ana", f"Remember that {said}")
    assert answer.reply.startswith("Will do.\n1. ✓ Remembered: Is vegan")
    assert any("I learned" in notice for notice in answer.notices)
    assert await chat.facts("ben") == []
    known = await tell(chat, model, "Thanks", fact("Follows a vegan diet", "I'm vegan"))
    assert sorted(known) == ["Is vegan", "Keeps bees"]


async def test_the_tool_is_under_the_quote_check(chat, model):
    model.say(["Saved!", saving(fact("Owns a boat", "I own a boat"))], "Good morning.")
    assert (await chat.direct("ana", "good morning")).reply.startswith("Good morning.\n✗ I could not save")
    assert "not in your message" in model.last_prompt
    assert await chat.facts("ana") == []


async def test_the_tool_refuses_a_sensitive_matter_in_any_language_and_says_why(chat, model):
    said = "Tengo una deuda con el banco"
    model.say([saving(fact(said, said, sensitive=True))], "Hecho.")
    model.learning_default = lambda _: {"facts": [fact(said, said)]}
    assert "I do not learn sensitive matters" in (await chat.direct("ana", said)).reply
    assert "sensitive matters" in model.last_prompt
    await chat.settle()
    assert await chat.facts("ana") == []


@pytest.fixture
async def offered(chat, model):
    """Has the model word what Ana asks it to remember in a way that her message does not support."""

    async def offered(text="Remember that I want the second one", **place):
        model.say([saving(fact("Wants the Kyoto trip", "I want the second one"))], "Saved!")
        answer = await chat.send(user="ana", text=text, id="m1", **place)
        assert (
            "? Not saved yet, because you did not say it in these words: Wants the Kyoto trip" in answer.reply
        )
        await chat.settle()

    return offered


@pytest.mark.parametrize(("pressed", "known"), [(False, []), (True, ["Wants the Kyoto trip"])])
async def test_a_wording_that_code_cannot_check_is_stored_only_by_its_button(
    chat, model, offered, pressed, known
):
    await chat.chatter("ben", "general", "Osaka or Kyoto?")
    model.say("Do you want the Osaka trip or the Kyoto trip?")
    await chat.mention("ana", "general", "Plan it")
    await offered(channel="general", access="open")
    if pressed:
        assert "#general" in (await chat.press("ana", "Save", channel="general")).reply
    assert await chat.facts("ana") == known


async def test_a_wording_offered_in_private_is_saved_for_dms_only(chat, offered):
    await offered("/ask Remember that I want the second one", channel="general", access="open")
    saved = await chat.press("ana", "Save", channel="general")
    assert saved.reply == "Remembered: Wants the Kyoto trip\nI'll use it only in DMs."


async def test_a_wording_offered_before_outsiders_came_is_saved_for_dms_only(chat, offered):
    await offered(channel="general", access="open")
    assert "only in DMs" in (await chat.press("ana", "Save", channel="general", access="external")).reply


async def test_an_offered_wording_goes_with_its_message(chat, offered, data_dir):
    await offered()
    await chat.send(user="ana", delete="m1")
    await chat.settle()
    assert files_holding(data_dir, "Kyoto") == []


async def test_a_server_without_tools_is_offered_them_once(chat, model):
    model.say(refusal("This model does not support tools."))
    for _ in range(2):
        assert (await chat.direct("ana", "Hello")).reply == "Noted."
    assert ["tools" in request for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("mode", "tool", "background"),
    [(None, True, True), ("background", False, True), ("moment", True, False), ("off", False, False)],
)
async def test_a_setting_picks_when_to_learn_and_a_reply_costs_one_call(
    start_chat, model, mode, tool, background
):
    chat = await start_chat(CONFIDANT_LEARNING=mode)
    model.learning_script.append(GOOD)
    await chat.direct("ana", "I live in Porto")
    assert (["save_fact" in tools_of(r) for r in model.requests], model.learning_requests) == ([tool], [])
    await chat.settle()
    assert await chat.facts("ana") == (["Lives in Porto"] if background else [])


@pytest.mark.parametrize("allowed", [False, True])
async def test_sensitive_matters_need_the_admins_leave_and_never_on_discord(start_chat, model, allowed):
    chat = await start_chat(CONFIDANT_LEARN_SENSITIVE=str(allowed))
    private = ["I have diabetes", "I take sertraline", "I earn $90k", "I have a student loan"]
    ordinary = [
        "I'm allergic to penicillin",
        "I'm vegetarian",
        "My food budget is $300",
        "My name is Christian",
    ]
    proposed = [fact(text, text) for text in private + ordinary] + [
        fact("Has gout", "I have gout", sensitive=True)
    ]
    known = await tell(chat, model, ". ".join([*private, *ordinary, "I have gout"]), *proposed)
    assert set(known) == {*ordinary, *([*private, "Has gout"] if allowed else [])}
    assert not may_learn_sensitive(chat.core.services.settings, "discord")


DISCLOSURES = [
    "My name is Noor",
    "i'm a night-shift nurse",
    "I prefer concise answers",
    "I'm allergic to sesame",
    "I go bouldering every Thursday",
    "I'm training for a half marathon",
    "honestly I can't stand coriander",
    "I have two cats",
    "Important: I am allergic to walnuts",
    "I've been vegetarian since school",
]
SMALL_TALK = [
    "good morning!",
    "I love that, thanks",
    "I like your idea",
    "I have a question",
    "I'm Sorry",
    "I have an idea",
    "I never said that",
    "Do I like jazz?",
    "What if I moved to Lima?",
    "I like it",
    "I'm going to bed",
    'She said "I love sailing"',
    "Translate this: I live in Rome",
]


async def test_with_no_model_disclosures_are_kept_verbatim_and_small_talk_is_not(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    said = [*DISCLOSURES, *SMALL_TALK, "I'm vegetarian, so what should I cook?"]
    for n, text in enumerate(said):
        await chat.direct(f"u{n}", text)
    await chat.settle()
    known = {text for n in range(len(said)) for text in await chat.facts(f"u{n}")}
    assert known == {*DISCLOSURES, "I'm vegetarian"}


async def test_while_the_model_fails_plain_statements_are_kept_beyond_the_first_batch(chat, model):
    model.learning_default = lambda request: web.Response(status=401, text="No.", headers=NOT_AGAIN)
    for number in range(20):
        await chat.direct("ana", f"Hmm {number}")
    await chat.direct("ana", "I love quokkas")
    await chat.settle()
    assert await chat.facts("ana") == ["I love quokkas"]
