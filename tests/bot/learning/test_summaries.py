import asyncio

import pytest

from bot.llm import prompts
from tests.chat import files_holding
from tests.standins.model import Gate

pytestmark = pytest.mark.both_databases

TRIP = [
    "Planning the Lisbon trip",
    "Flights on Friday",
    "A hotel by the river",
    "Trams all day",
    "Then Sintra",
]


@pytest.fixture(autouse=True)
def verbatim_summaries(model):
    def summarise(request):
        system, transcript = (message["content"] for message in request["messages"])
        return f"In short: {transcript}" if system == prompts.SUMMARISE else None

    model.learning_default = summarise


async def talk(chat, texts, channel="general", access="open"):
    for text in texts:
        await chat.mention("ana", channel, text, access)
    await chat.settle()


async def summaries(chat, words="Lisbon trip", user="ana", channel="general", access="open"):
    found = await chat.mention(user, channel, f"/memory search {words}", access)
    return [memory["text"] for memory in found.memories if memory["kind"] == "summary"]


async def test_five_messages_get_one_summary_without_the_chatter_around_them(chat):
    await chat.chatter("ben", "general", "My wombat sleeps")
    await talk(chat, TRIP[:4])
    assert await summaries(chat) == []
    await talk(chat, TRIP[4:])
    await chat.settle()
    (summary,) = await summaries(chat)
    assert all(text in summary for text in TRIP)
    assert "wombat" not in summary


async def test_with_no_model_there_are_none(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    await talk(chat, TRIP)
    assert await summaries(chat) == []


async def test_a_summary_stays_in_its_place(chat, model):
    await talk(chat, TRIP, "staff", "restricted")
    assert await summaries(chat, user="ben", channel="staff", access="restricted")
    await chat.mention("ana", "general", "What about the Lisbon trip?")
    assert "Sintra" not in model.last_prompt


async def test_a_running_conversation_is_summarised_as_it_leaves_the_recent_window(chat, model):
    gate = Gate()
    model.learning_default = lambda r: (
        (gate, "Stops.") if r["messages"][0]["content"] == prompts.SUMMARISE else None
    )
    for n in range(25):
        await chat.direct("ana", f"Stop {n} of the tour")
    async with asyncio.timeout(30):
        await gate.reached.wait()
    gate.open()
    (transcript,) = [
        r["messages"][1]["content"] for r in model.learning_requests if "response_format" not in r
    ]
    assert "Stop 0 " in transcript
    assert "Stop 24 " not in transcript


async def test_what_is_forgotten_leaves_summaries_searches_prompts_and_files(chat, model, data_dir):
    await talk(chat, [*TRIP, "The quokka comes along"])
    assert "quokka" in (await summaries(chat))[0]
    await chat.forget("ana", "quokka")
    assert await summaries(chat) == []
    await chat.settle()
    (rebuilt,) = await summaries(chat)
    assert "Sintra" in rebuilt
    assert "quokka" not in str((await chat.mention("ana", "general", "/memory search quokka")).texts)
    await chat.mention("ana", "general", "Who comes along to Lisbon?")
    assert "quokka" not in model.last_prompt
    assert files_holding(data_dir, "quokka") == []


async def test_a_summary_written_while_its_message_is_forgotten_is_thrown_away(chat, model, data_dir):
    model.learning_script.extend([{"facts": []}, (gate := Gate(), "A quokka goes to Lisbon.")])
    talking = asyncio.create_task(talk(chat, [*TRIP, "The quokka comes along"]))
    await gate.reached.wait()
    await chat.forget("ana", "quokka")
    gate.open()
    await talking
    assert len(await summaries(chat)) == 1
    assert files_holding(data_dir, "quokka") == []


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Purple monkeys juggle cheese.", []),
        ("Ana planned the Lisbon trip. The flights cost 450.", ["Ana planned the Lisbon trip."]),
        ("Ana discussed a hotel in Lisbon. Purple monkeys juggle.", ["Ana discussed a hotel in Lisbon."]),
    ],
)
async def test_a_summary_keeps_only_the_sentences_that_the_messages_support(chat, model, written, kept):
    model.learning_default = lambda r: written if r["messages"][0]["content"] == prompts.SUMMARISE else None
    await talk(chat, TRIP)
    await chat.settle()
    assert await summaries(chat) == kept
    assert sum("response_format" not in request for request in model.learning_requests) == 1
