"""An erasure takes what was chosen and shown, and no more."""

import json

import pytest

from memory.lifecycle import expiry
from memory.records import Access, Place
from tests.bot.features.notes.test_community import save_message
from tests.chat import files_holding

both_databases = pytest.mark.both_databases
ANA = {"user": "ana", "channel": "general", "access": "open"}
BOSS = {**ANA, "user": "boss", "admin": True}


@pytest.fixture
async def plain(start_chat):
    return await start_chat(CONFIDANT_MODEL=None)


async def reminders_of(chat, user):
    listed = (await chat.direct(user, "/memory reminders")).reply.splitlines()[1:]
    return [line.partition(" ")[2].partition(" (")[0] for line in listed]


@pytest.mark.parametrize("command", ["/forget aunt", "/memory edit 1 forget"])
async def test_a_message_that_is_only_like_the_forgotten_fact_stays(chat, command):
    await chat.direct("ana", "/remember My aunt works in Lyon")
    await chat.direct("ana", "My uncle works in Lyon")
    assert (await chat.direct("ana", command)).texts == ["My aunt works in Lyon"]
    await chat.press("ana", "Forget")
    assert await chat.kept("ana") == ["My uncle works in Lyon"]


@both_databases
@pytest.mark.parametrize("left_out", [None, "Well, I live in Bergen"])
async def test_the_preview_lists_a_facts_earlier_versions_and_messages(chat, left_out):
    await chat.direct("ana", "/remember I live in Oslo")
    await chat.direct("ana", "/remember I live in Bergen")
    await chat.press("ana", "Replace")
    await chat.direct("ana", "Well, I live in Bergen")
    await chat.direct("ana", "Is it raining?")
    before = await chat.kept("ana")
    preview = await chat.direct("ana", "/memory edit 2 forget")
    assert preview.texts == ["I live in Bergen", "I live in Oslo", "Well, I live in Bergen"]
    if left_out:
        preview = await chat.press("ana", f"Leave out {preview.texts.index(left_out) + 1}")
    await chat.press("ana", "Forget")
    assert await chat.kept("ana") == [text for text in before if text not in preview.texts]


@pytest.mark.usefixtures("by_classifier")
async def test_a_lists_forget_button_asks_first_if_more_would_go(chat):
    await chat.direct("ana", "I love quokkas. The train was late.")
    await chat.settle()
    closest = await chat.direct("ana", "/forget marsupial fondness")
    preview = await chat.press("ana", f"Forget {closest.texts.index('I love quokkas.') + 1}")
    assert preview.texts == ["I love quokkas.", "I love quokkas. The train was late."]
    assert len(await chat.kept("ana")) == 2


@pytest.mark.parametrize(
    "lines",
    [
        [{**ANA, "text": "/forget art"}, {**ANA, "press": "Forget"}],
        [{**BOSS, "text": "/confidant purge art"}, {**BOSS, "press": "Erase"}],
    ],
    ids=["forget", "purge"],
)
async def test_words_are_matched_whole(chat, lines):
    staying = ["The party starts at six", "Read this article"]
    for text in ["Modern ART is fun", "The arts fund", *staying]:
        await chat.chatter("ana", "general", text)
    for line in lines:
        await chat.send(**line)
    assert await chat.kept("ana") == staying


async def test_a_reminder_can_be_left_out(chat):
    for hours, text in ((2, "feed the quokka"), (3, "wash the quokka")):
        await chat.direct("ana", f"/memory remind in {hours} hours {text}")
    await chat.direct("ana", "/remember Owns a quokka")
    await chat.direct("ana", "/forget quokka")
    assert "Left out: 1 reminder." in (await chat.press("ana", "Leave out 2")).reply
    await chat.press("ana", "Forget")
    assert (await reminders_of(chat, "ana"), await chat.facts("ana")) == (["wash the quokka"], [])


def sets_reminder(text):
    arguments = json.dumps({"when": "in 2 hours", "text": text})
    call = {"index": 0, "id": "c", "function": {"name": "set_reminder", "arguments": arguments}}
    return [{"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}]


async def test_a_reminder_that_is_left_out_outlives_the_message_that_asked_for_it(chat, model):
    model.say(sets_reminder("feed the quokka"))
    await chat.direct("ana", "In two hours remind me to feed the quokka")
    await chat.direct("ana", "/forget quokka")
    await chat.press("ana", "Leave out 1")
    await chat.press("ana", "Forget")
    assert (await reminders_of(chat, "ana"), await chat.kept("ana")) == (["feed the quokka"], [])


async def test_a_typo_fix_keeps_the_reminder_that_the_message_asked_for(chat, model):
    model.say(sets_reminder("feed the qoukka"))
    await chat.direct("ana", "In two hours remind me to feed the qoukka", id="1")
    await chat.direct("ana", "In two hours remind me to feed the quokka", edit="1")
    assert await reminders_of(chat, "ana") == ["feed the qoukka"]


@both_databases
@pytest.mark.parametrize(
    "lines",
    [
        [{**ANA, "text": "/forget Halvorsen"}, {**ANA, "press": "Forget"}],
        [{**ANA, "text": "/forget all"}, {**ANA, "press": "Forget"}],
        [{**BOSS, "text": "/confidant erase @ana"}, {**BOSS, "press": "Erase"}],
        [{**BOSS, "text": "/confidant purge"}, {**BOSS, "press": "Erase"}],
    ],
    ids=["forget", "forget all", "erase", "purge"],
)
async def test_replies_to_others_go_only_if_they_repeat_the_erased_words(chat, model, data_dir, lines):
    await chat.send(**ANA, text="/memory note Our vendor is Halvorsen")
    await chat.send(**ANA, press="All channels")
    await chat.mention("ben", "random", "Hello")
    model.say("The moon pulls the sea.", "It is Halvorsen.", "One body shades another.")
    for question in ("Does the vendor know how tides work?", "Who is the vendor?", "And eclipses?"):
        await chat.direct("ben", question)
    for line in lines:
        await chat.send(**line)
    await chat.settle()
    assert not files_holding(data_dir, "Halvorsen")
    assert files_holding(data_dir, "The moon pulls the sea")
    assert files_holding(data_dir, "One body shades another")


@pytest.mark.parametrize(
    ("said", "echo", "unrelated"),
    [
        ("ฉันจะไปเชียงใหม่วันเสาร์", "เธอจะไปเชียงใหม่", ["ฝนจะตกหนักคืนนี้", "ฉันชอบกาแฟร้อน"]),
        (
            "나는 부산으로 이사합니다",
            "그분은 부산에 가요",
            ["나는 커피를 좋아합니다", "기차가 출발합니다"],
        ),
        ("我们明天在成都见面", "她要去成都", ["我们的猫在沙发上睡觉", "火车九点出发"]),
        (
            "私は来週名古屋に行っています",
            "名古屋だそうです",
            ["猫はソファで寝ています", "電車は九時に出ています"],
        ),
        (
            "Я переезжаю в Казань и не вернусь",
            "Она едет в Казань",
            ["Кот спит в кресле и не ест", "Поезд в девять"],
        ),
        ("मैं कल जयपुर में नहीं हूँ", "वह जयपुर जा रही है", ["बिल्ली घर में नहीं है", "मैं चाय पीता हूँ"]),
        (
            "Me mudo a la ciudad de Oviedo con los niños",
            "Se va a Oviedo",
            ["La sopa de los lunes va con pan"],
        ),
    ],
    ids=["Thai", "Korean", "Chinese", "Japanese", "Russian", "Hindi", "Spanish"],
)
async def test_a_deletion_takes_only_its_echo_in_a_language_that_the_embedder_cannot_read(
    chat, model, said, echo, unrelated
):
    await chat.chatter("ana", "general", said, id="told")
    for reply in (*unrelated, echo):
        model.say(reply)
        await chat.mention("ben", "general", "Well?")
    await chat.send(**ANA, delete="told")
    await chat.mention("ben", "general", "And then?")
    assert [reply for reply in (*unrelated, echo) if reply in model.last_prompt] == unrelated


@pytest.mark.parametrize(
    ("paused", "edited", "note"),
    [
        (False, "The billing vendor is Quoka", "The billing vendor is Quoka"),
        (False, "The billing vendor is Quokka. Ask Lee.", "The billing vendor is Quokka"),
        (True, "The biling vendor is Quokka", "The billing vendor is Quokka"),
        (True, "The billing vendor is Wombat", None),
    ],
)
async def test_a_note_follows_a_correction_of_its_message(chat, paused, edited, note):
    await chat.chatter("ben", "general", "The billing vendor is Quokka", id="1")
    await save_message(chat)
    if paused:
        await chat.direct("ben", "/memory pause")
    await chat.mention("ben", "general", edited, edit="1")
    assert (await chat.mention("lee", "general", "/memory notes")).texts == ([note] if note else [])


async def test_a_note_that_someone_has_reworded_outlives_an_edit_of_its_message(chat):
    await chat.chatter("ben", "general", "The billing vendor is Quokka", id="1")
    await save_message(chat)
    await chat.mention("lee", "general", "/memory notes 2 Bills go to Quokka")
    await chat.mention("ben", "general", "Our billing vendor is Quokka", edit="1")
    assert (await chat.mention("lee", "general", "/memory notes")).texts == ["Bills go to Quokka"]


@pytest.mark.parametrize(
    ("edited", "facts"),
    [
        ("I love quokkas. I live in Oslo.", ["I love qoukkas.", "I live in Oslo."]),
        ("I love qoukkas. I live in Oslo. I work at Halvorsen.", ["I love qoukkas.", "I live in Oslo."]),
        ("I love qoukkas. I live at Halvorsen.", ["I love qoukkas."]),
    ],
)
async def test_an_edit_during_a_pause_erases_only_what_it_removed(plain, data_dir, edited, facts):
    await plain.direct("ana", "I love qoukkas. I live in Oslo.", id="1")
    await plain.settle()
    await plain.direct("ana", "/memory pause")
    await plain.direct("ana", edited, edit="1")
    await plain.settle()
    assert await plain.facts("ana") == facts
    assert not files_holding(data_dir, "Halvorsen")
    assert bool(files_holding(data_dir, "Oslo")) == ("Oslo" in edited)


@both_databases
@pytest.mark.parametrize("ending", ["removal", "deletion"])
async def test_facts_that_their_owner_marked_or_also_told_elsewhere_outlive_their_place(
    plain, monkeypatch, ending
):
    for text in ("I love quokkas.", "I live in Oslo.", "I work at Halvorsen.", "I play the oboe."):
        await plain.send(**ANA, text=text)
        await plain.settle()
    await plain.direct("ana", "I work at Halvorsen.")
    await plain.settle()
    await plain.direct("ana", "/memory edit 1 everywhere")
    await plain.direct("ana", "/memory edit 2 only in DMs")
    if ending == "removal":
        monkeypatch.setattr(expiry, "GRACE_AFTER_REMOVAL", 0)
        await plain.core.changes.space_left("console", "default")
    else:
        await plain.core.changes.place_deleted(Place("console", "default", "general", Access.OPEN))
    await plain.settle()
    assert await plain.facts("ana") == ["I love quokkas.", "I live in Oslo.", "I work at Halvorsen."]
    elsewhere = await plain.mention("ana", "lobby", "Where do I live and work?", space="other")
    assert elsewhere.texts == ["I love quokkas."]
