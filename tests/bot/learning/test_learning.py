import asyncio
import json

import pytest
from aiohttp import web

from bot.learning import sensitive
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


UNSUPPORTED = [
    ("good morning", "I have diabetes", "Has diabetes"),
    ("good morning", "good morning", "Has diabetes"),
    ("good morning", "good morning", "Owns a boat"),
    ("good morning", "", "Owns a boat"),
    ("I love sushi", "I love sushi", "Loves pizza"),
    ("I own a cat", "I own a cat", "Owns a dog"),
    ("I'm allergic to peanuts", "allergic to peanuts", "Allergic to shellfish"),
    ("I work at Acme", "I work at Acme", "Works at Globex"),
    ("I don't eat meat", "eat meat", "Eats meat"),
    ("I'm not vegan", "I'm not vegan", "Is vegan"),
    ("I'm vegan", "I'm vegan", "Is not vegan"),
    ("I do not eat meat, fish, eggs or cheese", "I do not eat meat, fish, eggs or cheese", "Eats meat"),
    ("I don't think that I would ever want to live in Oslo", "live in Oslo", "Lives in Oslo"),
    ("I used to live in Oslo", "live in Oslo", "Lives in Oslo"),
    ("If I lived in Oslo, I would ski", "I lived in Oslo", "Lived in Oslo"),
    ("My sister is vegan", "is vegan", "Is vegan"),
    ("Sam wrote: 'I'm moving to Oslo'", "I'm moving to Oslo", "Is moving to Oslo"),
    ("> I'm moving to Oslo\nwow", "I'm moving to Oslo", "Is moving to Oslo"),
]
SUPPORTED = [
    ("I just started at Globex", "I just started at Globex", "Works at Globex"),
    ("I can't eat gluten", "I can't eat gluten", "Avoids gluten"),
    ("I can't stand olives", "I can't stand olives", "Dislikes olives"),
    ("I don't drive, but I cycle to work", "I don't drive, but I cycle to work", "Cycles to work"),
    ("No, I love sushi", "I love sushi", "Loves sushi"),
    ("I’m vegan", "I'm vegan", "Follows a vegan diet"),
    ("We adopted a puppy", "We adopted a puppy", "Adopted a dog"),
    ("My daughter plays the cello", "My daughter plays the cello", "Has a daughter who plays the cello"),
    ("keep it short please", "keep it short", "Prefers short answers"),
    ("我叫张伟", "我叫张伟", "名字是张伟"),
]


@pytest.mark.parametrize(("cases", "believed"), [(UNSUPPORTED, False), (SUPPORTED, True)])
async def test_a_fact_needs_a_quote_that_supports_it(start_chat, model, cases, believed):
    chat = await start_chat(CONFIDANT_LEARN_SENSITIVE="true")
    wrong = [
        (message, text)
        for n, (message, quote, text) in enumerate(cases)
        if (text in await tell(chat, model, message, fact(text, quote), user=f"u{n}")) != believed
    ]
    assert wrong == []


async def test_the_bots_words_and_pasted_speech_teach_nothing(chat, model):
    model.say("Be brief.")
    proposed = fact("Wants brief answers", "Be brief"), fact("Is moving to Oslo", "I'm moving to Oslo")
    assert await tell(chat, model, "Sam wrote: 'I'm moving to Oslo'", *proposed) == []


@pytest.mark.parametrize("when", ["yesterday", "on 2023-05-07", "on 2023-11-30", "on 2031-01-01"])
async def test_yesterday_is_dated_from_its_message(chat, model, when):
    said = "I ran a marathon yesterday"
    known = await tell(chat, model, said, fact(f"Ran a marathon {when}", said), at="2023-05-08T12:00:00Z")
    assert known == ["Ran a marathon on 2023-05-07"]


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
    await chat.direct("ana", "I live in Porto. Bees are what I keep.")
    await chat.settle()
    assert await chat.facts("ana") == ["I live in Porto."]
    proposed = [fact("Lives in Porto", "I live in Porto"), fact("Keeps bees", "Bees are what I keep")]
    model.learning_script.append({"facts": proposed})
    await chat.settle()
    assert sorted(await chat.facts("ana")) == ["I live in Porto.", "Keeps bees"]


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
    assert answer.reply == "Will do."
    assert any("I learned" in notice for notice in answer.notices)
    assert await chat.facts("ben") == []
    known = await tell(chat, model, "Thanks", fact("Follows a vegan diet", "I'm vegan"))
    assert sorted(known) == ["Is vegan", "Keeps bees"]


async def test_the_tool_is_under_the_quote_check(chat, model):
    model.say(["Saved!", saving(fact("Owns a boat", "I own a boat"))], "Good morning.")
    assert (await chat.direct("ana", "good morning")).reply == "Good morning."
    assert "Not saved" in model.last_prompt
    assert await chat.facts("ana") == []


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
    assert (["tools" in request for request in model.requests], model.learning_requests) == ([tool], [])
    await chat.settle()
    assert await chat.facts("ana") == (["Lives in Porto"] if background else [])


@pytest.mark.parametrize("allowed", [False, True])
async def test_sensitive_matters_need_the_admins_leave_and_never_on_discord(start_chat, model, allowed):
    chat = await start_chat(CONFIDANT_LEARN_SENSITIVE=str(allowed))
    private = ["I have diabetes", "I take sertraline", "I earn $90k", "I have a student loan"]
    ordinary = ["I'm allergic to penicillin", "I'm vegan", "My food budget is $300", "My name is Christian"]
    proposed = [fact(text, text) for text in private + ordinary] + [
        fact("Has gout", "I have gout", sensitive=True)
    ]
    known = await tell(chat, model, ". ".join([*private, *ordinary, "I have gout"]), *proposed)
    assert set(known) == {*ordinary, *([*private, "Has gout"] if allowed else [])}
    assert not sensitive.allowed(chat.core.services.settings, "discord")


DISCLOSURES = [
    "My name is Noor",
    "i'm a night-shift nurse",
    "I prefer concise answers and I'm into Python",
    "From now on, answer in French",
    "I'm allergic to sesame",
    "We live in a flat above a bakery",
    "I go bouldering every Thursday",
    "I'm training for a half marathon",
    "honestly I can't stand coriander",
    "I have two cats",
    "I don't drink",
    "I've been vegetarian since school",
    "I just started at Globex",
    "Remember that my locker is number 12",
    "Ich wohne in Graz",
]
SMALL_TALK = [
    "good morning!",
    "I love that, thanks",
    "I like your idea",
    "I'm a bit tired",
    "I have a question",
    "I'm Sorry",
    "I have an idea",
    "I never said that",
    "I always mess this up",
    "call me old-fashioned, but that looks wrong",
    "Do I like jazz?",
    "What if I moved to Lima?",
    "My friend is allergic to cats",
    "I think my sister is allergic to cats",
    "I hate to bother you",
    "I like it",
    "I'm going to bed",
    'She said "I love sailing"',
    "Translate this: I live in Rome",
]


async def test_with_no_model_disclosures_are_kept_verbatim_and_small_talk_is_not(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    said = [*DISCLOSURES, *SMALL_TALK, "I'm vegan, so what should I cook?"]
    for n, text in enumerate(said):
        await chat.direct(f"u{n}", text)
    await chat.settle()
    known = {text for n in range(len(said)) for text in await chat.facts(f"u{n}")}
    assert known == {*DISCLOSURES, "I'm vegan"}


async def test_an_invention_that_calls_itself_sensitive_is_junk_too(chat, model):
    model.learning_default = lambda _: {"facts": [fact("Is a pilot", "never said", sensitive=True)]}
    await chat.direct("ana", "I work at a bakery.")
    await chat.settle()
    assert await chat.facts("ana") == ["I work at a bakery."]


async def test_while_the_model_fails_plain_statements_are_kept_beyond_the_first_batch(chat, model):
    model.learning_default = lambda request: web.Response(status=401, text="No.", headers=NOT_AGAIN)
    for number in range(20):
        await chat.direct("ana", f"Hmm {number}")
    await chat.direct("ana", "I love quokkas")
    await chat.settle()
    assert await chat.facts("ana") == ["I love quokkas"]
