import json
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.audience import Audience
from memory.recall import budget
from memory.recall.periods import period_in
from memory.recall.reader import Reader
from memory.records import Person, Place

ADMIN = {"admin": True}
FILLER = [
    "The build is green again after the cache fix.",
    "Anyone up for lunch at the noodle place?",
    "My bike has a flat tyre, so I walked in.",
    "The quarterly report is due on Friday.",
    "I watched a documentary about octopuses.",
    "The printer on the second floor is jammed.",
    "We should repaint the meeting room.",
    "My sister is visiting with her twins.",
    "The new keyboard is far too loud.",
    "It rained all through the football match.",
    "I finally finished that thousand-piece puzzle.",
    "The train was cancelled again this morning.",
]
THINGS = ("红茶", "咖啡", "绿豆", "茶杯", "面包", "苹果", "报纸", "牛奶", "绿色的车", "米饭")
CHINESE = [f"我今天{verb}了{thing}" for verb in "买卖看找带" for thing in THINGS]


async def tell(chat, user, texts, month=1):
    """Each on a day of its own, so that none is another's neighbour or a recent turn of today."""
    for day, text in enumerate(texts):
        await chat.direct(user, text, at=f"2024-{month + day // 28:02}-{day % 28 + 1:02}T12:00:00")
    await chat.settle()


async def search(chat, words, user="ana", **more):
    return (await chat.direct(user, f"/memory search {words}", **more)).texts


@pytest.fixture
async def plain(start_chat):
    return await start_chat(CONFIDANT_MODEL=None)


@pytest.fixture
async def channel(plain):
    await plain.mention("boss", "general", "/confidant channel listen", **ADMIN)
    for day, text in enumerate(FILLER, 1):
        await plain.chatter("cy", "general", text, at=f"2024-01-{day:02}T12:00:00")
    return plain


@pytest.mark.parametrize(
    ("said", "others", "words"),
    [
        ("我喜欢喝绿茶", CHINESE, "绿茶"),
        ("東京に住んでいます", ["京都に行きました", "毎朝コーヒーを飲みます", "東の空が明るい"], "東京"),
        ("저는 부산에서 살아요", ["커피를 좋아해요", "오늘 날씨가 좋아요"], "부산"),
        ("We met at the Café Zürich", FILLER, "CAFE zurich"),
    ],
)
async def test_words_are_found_in_any_script_case_or_accent(plain, said, others, words):
    await tell(plain, "ana", [said, *others])
    assert (await search(plain, words))[0] == said


async def test_a_detail_deep_in_a_very_long_message_is_found(plain):
    long = " ".join([*FILLER * 25, "My daughter plays the bassoon.", *FILLER * 25])
    await tell(plain, "ana", [long, *FILLER])
    assert (await search(plain, "Which instrument does my child play?"))[0] == long


async def test_the_speaker_named_in_a_question_comes_first(channel):
    await channel.chatter(
        "ana", "general", "I adopted a greyhound.", name="Ana Lima", at="2024-02-01T12:00:00"
    )
    await channel.chatter("ben", "general", "I adopted a tortoise.", name="Ben", at="2024-02-02T12:00:00")
    await channel.settle()
    assert (
        "greyhound" in (await channel.mention("cy", "general", "/memory search What did Ana adopt?")).texts[0]
    )
    assert (
        "tortoise" in (await channel.mention("ben", "general", "/memory search What did I adopt?")).texts[0]
    )


async def test_an_answer_is_found_by_its_question_and_comes_with_it(channel):
    await channel.chatter(
        "ana", "general", "Which database did we pick for billing?", at="2024-02-01T12:00:00"
    )
    await channel.chatter("ben", "general", "The elephant one.", at="2024-02-01T12:01:00")
    await channel.settle()
    answer = await channel.mention("dee", "general", "What database does billing use?")
    assert set(answer.texts[:2]) == {"The elephant one.", "Which database did we pick for billing?"}


@pytest.mark.parametrize(
    ("when", "place"), [("last March", "Porto"), ("two weeks ago", "Oslo"), ("in Jan 2024", "Rome")]
)
async def test_a_date_in_the_question_picks_among_similar_memories(plain, when, place):
    for at, city in (("2024-01-10", "Rome"), ("2024-03-12", "Porto"), ("2024-06-01", "Oslo")):
        await plain.direct("ana", f"I flew to {city} for a conference.", at=f"{at}T12:00:00")
    await plain.settle()
    assert place in (await search(plain, f"Where did I fly {when}?", at="2024-06-15T12:00:00"))[0]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        *(
            (text, "2023-05-03", "2023-05-03")
            for text in ("on 3 may, 2023", "may 3rd 2023", "2023-05-03", "3.5.2023")
        ),
        ("last june", "2023-06-01", "2023-06-30"),
        ("last month", "2024-05-01", "2024-05-31"),
        ("last tuesday", "2024-06-11", "2024-06-11"),
        ("yesterday", "2024-06-14", "2024-06-14"),
        ("in 2021", "2021-01-01", "2021-12-31"),
    ],
)
def test_dates_are_read_as_people_write_them(text, first, last):
    assert [day.isoformat() for day in period_in(text, date(2024, 6, 15))[:2]] == [first, last]


@pytest.mark.parametrize("text", ["may i ask", "what did april say", "on 31 february 2024", "in the market"])
def test_other_words_are_not_dates(text):
    assert period_in(text, date(2024, 6, 15)) is None


async def test_a_follow_up_leans_on_the_turn_before(chat):
    await tell(chat, "ana", ["I ran the Lisbon marathon in the rain.", *FILLER])
    await chat.direct("ana", "Which marathon did I run?")
    assert "I ran the Lisbon marathon in the rain." in (await chat.direct("ana", "and when was that?")).texts


@pytest.mark.parametrize(
    "text", ["thanks!", "Thank you so much", "ok 👍", "🎉", "Explain quantum tunnelling"]
)
async def test_a_prompt_takes_only_the_profile_when_nothing_is_relevant(start_chat, text):
    chat = await start_chat(CONFIDANT_LEARNING="off")
    await chat.direct("ana", "/remember Allergic to peanuts")
    await tell(chat, "ana", ["thanks!", *FILLER])
    assert (await chat.direct("ana", text)).texts == ["Allergic to peanuts"]
    assert len(await search(chat, "thanks")) == 10


async def test_neither_a_question_nor_its_answers_outrank_the_memory(chat, model):
    await tell(chat, "ana", ["These days I mostly drink oolong, it is my favourite."])
    model.default = lambda _: f"Your favourite tea to drink is oolong ({len(model.requests)})."
    await tell(chat, "ana", ["What is my favourite tea?"] * 50, month=2)
    assert (await search(chat, "What is my favourite tea?"))[0].startswith("These days")
    assert (await chat.direct("ana", "What is my favourite tea?")).texts[0].startswith("These days")


async def test_copies_do_not_crowd_out_a_second_memory(plain):
    await tell(
        plain, "ana", ["My dog is called Biscuit!", *["My dog is called Biscuit."] * 11, "I also have a cat."]
    )
    assert "I also have a cat." in (await search(plain, "What are my pets called?"))[:2]


async def test_a_neighbour_that_may_not_be_heard_stays_behind(chat, model):
    await chat.mention("boss", "general", "/confidant channel listen", **ADMIN)
    await chat.chatter("ben", "general", "My PIN hint is zebra. Who plays chess?")
    await chat.chatter("ana", "general", "I play chess, do you?")
    await chat.chatter("ben", "general", "Only with my okapi.")
    await chat.settle()
    await chat.mention("ana", "random", "Do I play chess?")
    assert "I play chess, do you?" in model.last_prompt
    assert not {"zebra", "okapi"} & set(json.dumps(model.last_prompt).replace(".", " ").split())


async def test_only_an_admin_sets_a_channels_mode_and_listening_is_announced(chat):
    assert "Only an admin" in (await chat.mention("ana", "general", "/confidant channel listen")).reply
    await chat.chatter("ana", "general", "The key is under the mat.")
    announcement = await chat.mention("boss", "general", "/confidant channel LISTEN", **ADMIN)
    assert not announcement.private
    await chat.chatter("ana", "general", "The key is in the drawer.")
    await chat.settle()
    assert (await chat.mention("ben", "general", "/memory search key")).texts == ["The key is in the drawer."]
    assert (await chat.mention("ben", "random", "/memory search key")).texts == []


async def test_a_channel_that_is_off_is_ignored_and_loses_its_context(chat, model):
    await chat.chatter("ana", "general", "The key is under the mat.")
    await chat.mention("boss", "general", "/confidant channel off", **ADMIN)
    assert (await chat.mention("ana", "general", "Is the key in the drawer?")).reply is None
    await chat.mention("boss", "general", "/confidant channel context", **ADMIN)
    await chat.mention("ana", "general", "Hello again")
    assert "key" not in model.last_prompt


TRIPS = [
    f"I went {sport} in {country} with my cousins, and we stayed for a whole week."
    for sport in ("hiking", "cycling", "sailing", "skiing", "climbing")
    for country in ("Norway", "Chile", "Japan", "Canada", "Italy", "Austria")
]


async def test_a_question_about_memory_fills_the_prompt_and_another_does_not(chat, model):
    await chat.mention("boss", "general", "/confidant channel listen", **ADMIN)
    for day, text in enumerate([*TRIPS, *FILLER * 3]):
        await chat.chatter("ana", "general", text, at=f"2024-{1 + day // 28:02}-{day % 28 + 1:02}T12:00:00")
    await chat.settle()
    await chat.mention("ben", "general", "Explain quantum tunnelling")
    assert not any(trip in model.last_prompt for trip in TRIPS)
    await chat.mention("ben", "general", "Where has Ana been on holiday?")
    assert all(trip in model.last_prompt for trip in TRIPS)


async def test_a_small_memory_is_shown_whole(chat):
    for text in FILLER:
        await chat.direct("ana", f"/remember {text}")
    assert set((await chat.direct("ana", "hello")).texts) == set(FILLER)


async def test_a_large_profile_is_cut_but_keeps_every_constraint(chat, model):
    allergies = [f"I am allergic to additive E{number}" for number in range(100, 145)]
    for text in (*allergies, *TRIPS):
        await chat.direct("ana", f"/remember {text}")
    await chat.direct("ana", "hello")
    assert all(allergy in model.last_prompt for allergy in allergies)
    assert not any(trip in model.last_prompt for trip in TRIPS)


@given(st.lists(st.integers(1, 5000), min_size=1), st.integers(0, budget.MOST))
def test_a_budget_takes_the_first_text_and_then_all_that_fit(lengths, room):
    costs = [min(length, budget.LONGEST) + budget.LINE for length in lengths]
    count = budget.how_many(lengths, room)
    assert count == 1 or (count > 1 and sum(costs[:count]) <= room)
    assert count == len(costs) or sum(costs[: count + 1]) > room


async def test_a_sentence_is_not_recalled_both_as_a_fact_and_in_its_message(start_chat, model):
    chat = await start_chat(CONFIDANT_MODEL=None)
    await chat.direct(
        "ana", "The shop opens late on Sundays. I ride a green tandem bicycle. It rained all day."
    )
    for number in range(12):  # Too many for the profile to hold the learned one.
        await chat.direct(
            "ana", f"/remember Owns stamp album number {number}, {'which is bound in linen ' * 8}"
        )
    await chat.settle()
    assert "I ride a green tandem bicycle." in await chat.facts("ana")
    chat = await start_chat()
    await chat.direct("ana", "Which bicycle do I ride?", thread="later")
    assert model.last_prompt.count("green tandem") == 1
    assert "opens late" in model.last_prompt


UNREADABLE = {
    "Thai": ("กุญแจ", "กุญแจอยู่ใต้พรม", ["ลมพัดเย็นสบาย", "ข้าวผัดรสดี"]),
    "Korean": ("열쇠 어디", "열쇠는 화분 밑에 있어요", ["오늘 날씨가 좋아요", "커피를 좋아해요"]),
    "Arabic": ("أين المفتاح", "المفتاح تحت السجادة", ["القطار يغادر صباحا", "أحب الشاي"]),
    "Spanish": (
        "dónde está mi llave",
        "La llave quedó bajo la maceta",
        ["Mañana llueve mucho", "Tengo sueño"],
    ),
    "German": ("wo liegt mein Schlüssel", "Der Schlüssel ist im Schuppen", ["Wir kochen heute Suppe"]),
}
in_unreadable_languages = pytest.mark.parametrize(
    ("asked", "wanted", "others"), UNREADABLE.values(), ids=list(UNREADABLE)
)


def reader_of(chat, user):
    person = Person("console", user)
    return Reader(chat.core.services.database, Audience(person, Place.direct(person)))


@in_unreadable_languages
async def test_an_unreadable_question_recalls_by_its_words_and_no_reply_for_looking_alike(
    chat, model, asked, wanted, others
):
    model.say(*others)
    await tell(chat, "ana", [*FILLER[:2], wanted])
    await chat.direct("ana", "/memory new")
    recalled = (await chat.direct("ana", asked)).texts
    assert recalled[0] == wanted
    assert not set(others) & set(recalled)


@pytest.mark.parametrize(
    "asked", ["¿Qué cosas te he contado hasta ahora sobre la sala 12?", "12번 방에 대해 내가 뭐라고 했지?"]
)
async def test_an_unreadable_question_fills_the_prompt_whatever_its_cosines(chat, asked):
    lines = [f"{FILLER[n % 12]} {FILLER[n // 12]} Ticket {n}, room 12." for n in range(30)]
    await tell(chat, "ana", lines)
    await chat.direct("ana", "/memory new")
    recalled = (await chat.direct("ana", asked)).texts
    assert len(recalled) > 20


@in_unreadable_languages
async def test_the_closest_to_an_unreadable_text_share_a_word_with_it(plain, asked, wanted, others):
    await tell(plain, "ana", [wanted, *others])
    closest = await plain.core.services.recall.closest(reader_of(plain, "ana"), asked, datetime.now(UTC), 5)
    assert [memory.text for memory in closest] == [wanted]
