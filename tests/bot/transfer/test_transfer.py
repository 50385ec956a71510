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
        "# Memory\n**Home**\n• {}\n\n---\nAnd this is about my sport:\n  * [x] {}",
        "Memory\n======\n{}\r{}",
        "- {}\n- Runs 1.5 km\n  a day",
        "```text\n- {}\n- {}\n```",
        "\x1b[32m- {}\x1b[0m\n\u200b- {}",
        '["{}", "{}"]',
    ],
)
def test_lists_are_read_as_people_paste_them(text):
    assert [fact.text for fact in importing.read(text.format(*FACTS).encode()).facts] == FACTS


def test_bold_and_wrapped_bullets_are_facts():
    found = importing.read(b"- **Vegetarian**\n- Speaks:\n  Welsh and Greek").facts
    assert [fact.text for fact in found] == ["Vegetarian", "Speaks: Welsh and Greek"]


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


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "I keep bees\nI row\nMy pets:\n- a cat\n- a dog",
            ["I keep bees", "I row", "My pets: a cat", "My pets: a dog"],
        ),
        (
            "- **Dislikes:**\n    - olives\n- **Age:** _(optional)_\n- **Job:**\n\n## Likes\n- figs",
            ["Dislikes: olives", "Likes: figs"],
        ),
        ("| Field | Value |\n|---|---|\n| Town | Graz |", ["Town: Graz"]),
        ("```\n[2024-03-05] - Rows\n[unknown] - Sings\n```", ["2024-03-05 Rows", "Sings"]),
        ([{"content": "Rows", "user_id": "u", "created_at": 1709640000}], ["2024-03-05 Rows"]),
        (
            {"results": [{"memory": "Rows", "role": "user", "created_at": "2024-03-05T12:00:00"}]},
            ["2024-03-05 Rows"],
        ),
        (
            [{"conversations_memory": "**Work**\n\nBakes.", "project_memories": {"p": "Rows."}}],
            ["Bakes.", "Rows."],
        ),
    ],
)
def test_other_products_files_are_read(content, expected):
    found = importing.read((content if isinstance(content, str) else json.dumps(content)).encode()).facts
    assert [f"{fact.at:%Y-%m-%d} {fact.text}" if fact.at else fact.text for fact in found] == expected


async def test_the_preview_says_what_it_skips_and_an_allergy_is_ranked_first(chat, upload):
    preview = await upload("ana", b"I am allergic to sesame\n- Rows\n- Pets: (fill in)\n# More\n- Sings")
    assert (
        "Skipped 1 (not filled in): Pets: (fill in)\nSkipped 1 (a heading): More\nImport 3 facts"
        in preview.reply
    )
    await chat.press("ana", "Import")
    assert (await chat.direct("ana", "/memory profile")).texts[0] == "I am allergic to sesame"


async def test_whole_chats_and_other_peoples_memories_are_refused(upload):
    several = [{"memory": "Rows", "user_id": user} for user in "ab"]
    for content, cause in ((several, "2 people"), ([{"title": "Hi", "mapping": {}}], "whole chats")):
        assert cause in (await upload("ana", json.dumps(content).encode())).reply


async def test_the_host_imports_a_whole_bot_once_and_honours_pauses(
    start_chat, start_core, command, tmp_path
):
    await (await start_chat()).direct("ben", "/memory pause")
    await start_core.stop()
    memories = [{"memory": "Owns a quokka", "user_id": user} for user in ("a 1", "b", "c")]
    (tmp_path / "mem0.json").write_text(json.dumps({"results": memories}))
    (tmp_path / "map.csv").write_text('user_id;account\n"a 1";console:ana\n\nb;console:ben\n')
    arguments = ("import", str(tmp_path / "mem0.json"), "--map", str(tmp_path / "map.csv"))
    assert "would import 1" in await command(*arguments, "--dry-run")
    assert "imported 1" in await command(*arguments)
    again = await command(*arguments)
    assert [part in again for part in ("imported 0", "has paused", "no account")] == [True] * 3
    chat = await start_chat()
    assert "only in DMs" in (await chat.direct("ana", "/memory list")).reply
    assert (await chat.facts("ana"), await chat.facts("ben")) == (["Owns a quokka"], [])
