import json

import pytest

from bot.transfer import importing
from tests.chat import files_holding

pytestmark = pytest.mark.both_databases

FACTS = ["Lives in Zürich", "Runs 1.5 km a day"]


def export(facts, **more):
    return json.dumps({"format": "confidant-facts", "version": 1, "facts": facts, **more}).encode()


@pytest.fixture
def upload(chat, tmp_path):
    async def upload(user, data):
        (tmp_path / "upload").write_bytes(data)
        return await chat.direct(user, "/memory import", file=str(tmp_path / "upload"))

    return upload


async def test_an_export_imports_whole_and_a_second_time_adds_nothing(chat, upload):
    saved = [*FACTS, '我叫"张伟"', "Two\nlines:", "- " + "long " * 398 + "end"]
    for text in saved:
        await chat.mention("ana", "general", f"/remember {text}", at="2024-03-01T09:00Z")
    await chat.mention("ana", "staff", "The quokka bites", access="restricted")
    await chat.mention("cy", "general", "The wombat sleeps")
    answer = await chat.mention("ana", "general", "/memory export")
    facts, messages = (file["text"] for file in answer.files)
    assert answer.private
    assert [message["text"] for message in json.loads(messages)["messages"]] == ["The quokka bites"]
    await upload("ben", facts.encode())
    assert await chat.facts("ben") == []
    await upload("ben", facts.encode())
    await chat.press("ben", "Import")
    assert await chat.facts("ben") == await chat.facts("ana") != []
    assert "2024-03-01" in (await chat.direct("ben", "/memory edit 1")).reply
    assert "nothing to import" in (await upload("ben", facts.encode())).reply


@pytest.mark.parametrize(
    "text",
    [
        "{}\n{}",
        "\ufeff- {}\r\n\r\n- {}\r\n",
        "Here is what I know about you\n\n1. {}\n2) {}",
        "# Memory\n**Home**\n• {}\n\n---\nSport:\n  * [x] {}",
        "Memory\n======\n{}\r{}",
        "- **Home:**\n  - {}\n- Runs 1.5 km\n  a day",
        "```text\n- {}\n- {}\n```",
        "\x1b[32m- {}\x1b[0m\n\u200b- {}",
        '["{}", "{}"]',
    ],
)
def test_lists_are_read_as_people_paste_them(text):
    assert [fact.text for fact in importing.read(text.format(*FACTS).encode())] == FACTS


def test_bold_and_wrapped_bullets_are_facts():
    found = importing.read(b"- **Vegetarian**\n- Speaks:\n  Welsh and Greek")
    assert [fact.text for fact in found] == ["**Vegetarian**", "Speaks: Welsh and Greek"]


async def test_a_bad_file_is_refused_with_its_cause_and_stores_nothing(chat, upload):
    for data, cause in [
        (b"a" * (importing.MAX_BYTES + 1), "too large"),
        (FACTS[0].encode("cp1252"), "not UTF-8"),
        (FACTS[0].encode("utf-16"), "not UTF-8"),
        (export(FACTS)[:-9], "cut off"),
        (export([{"text": "Tea"}])[9:], "cut off"),
        ('{"facts": ["茶'.encode()[:-1], "cut off"),
        (export(FACTS, version=2), "newer version"),
        (export([], format="confidant-messages"), "messages file"),
        (export(["Tea", {"text": None}]), "fact 2"),
        (b"Tea\n" + b"a" * 2001, "2,001 characters"),
        (export([f"Fact {number}" for number in range(10_001)]), "at most 10,000"),
        (b"\n", "no facts"),
    ]:
        answer = await upload("ana", data)
        assert cause in answer.reply
        assert not answer.buttons
    assert await chat.facts("ana") == []


async def test_a_file_names_neither_an_owner_nor_an_audience(chat, upload, model):
    fact = {"text": "Owns a quokka", "audience": "everywhere", "reach": "everywhere", "owner": "console//ben"}
    await upload("ana", export([fact], person={"platform": "console", "id": "ben"}))
    await chat.press("ana", "Import", channel="general", access="open")
    assert (await chat.facts("ana"), await chat.facts("ben")) == (["Owns a quokka"], [])
    await chat.mention("ana", "general", "Which pet?")
    assert "quokka" not in model.last_prompt


@pytest.mark.parametrize("ending", ["all", "wombat", "Cancel"])
async def test_an_unconfirmed_import_leaves_no_trace(chat, data_dir, ending):
    if ending == "wombat":
        await chat.direct("ana", "/remember Owns a wombat")
    await chat.direct("ana", "/memory import Owns a quokka")
    await (chat.press("ana", ending) if ending == "Cancel" else chat.forget("ana", ending))
    await chat.settle()
    assert files_holding(data_dir, "quokka") == []
