import json

import pytest

from adapters.cli.importing import read_mapping
from memory.errors import SetupError
from memory.records import Person
from tests.chat import files_holding

ROWS = [
    {"id": "1", "memory": "Owns a quokka", "user_id": "a 1", "created_at": "2024-03-05T12:00:00-07:00"},
    {"id": "2", "memory": "Is allergic to sesame", "user_id": "a 1"},
    {"id": "3", "memory": "", "user_id": "a 1"},
    {"id": "4", "memory": "Owns a wombat", "user_id": "b"},
    {"id": "5", "memory": "Owns a numbat", "user_id": "c"},
]


@pytest.fixture
def move(command, start_core, tmp_path):
    async def move(*flags, export=ROWS, **variables):
        await start_core.stop()
        (tmp_path / "mem0.json").write_text(json.dumps({"results": export}))
        (tmp_path / "map.csv").write_text("a 1,console:ana\nb,console:ben\ntypo,console:cy\n")
        files = (str(tmp_path / "mem0.json"), "--map", str(tmp_path / "map.csv"))
        return await command("import", *files, *flags, **variables)

    return move


@pytest.mark.both_databases
async def test_a_bot_moves_in_once_for_dms_only_and_pauses_hold(move, start_chat, model, data_dir):
    await (await start_chat()).direct("ben", "/memory pause")
    assert "would import 2" in await move("--dry-run")
    assert (await move()).splitlines() == [
        "a 1 (console:ana), 2 memories: imported 2",
        "b (console:ben), 1 memory: skipped, because this person has paused or has not opted in",
        "c, 1 memory: skipped, because the mapping has no account for it",
        "Skipped 1 (has no text): row 3",
        "In the mapping, but not in the export: typo.",
    ]
    assert "imported 0 (2 repeated" in await move()
    assert files_holding(data_dir, "wombat") == files_holding(data_dir, "numbat") == []
    chat = await start_chat()
    assert (await chat.direct("ana", "/memory profile")).texts == ["Is allergic to sesame", "Owns a quokka"]
    assert "2024-03-05" in (await chat.direct("ana", "/memory edit 1")).reply
    assert (await chat.direct("ana", "/memory search quokka")).texts[0] == "Owns a quokka"
    await chat.mention("ana", "general", "Which pet do I own?")
    assert "quokka" not in model.last_prompt


@pytest.mark.both_databases
async def test_a_second_run_brings_back_nothing_that_was_forgotten_or_edited(move, start_chat, data_dir):
    await move()
    chat = await start_chat()
    await chat.direct("ana", "/memory edit 2 Is allergic to soy")
    await chat.forget("ana", "quokka")
    await chat.forget("ben", "all")
    await chat.settle()
    assert "/forget all" in await move(export=[*ROWS, {"id": "6", "memory": "Rows", "user_id": "a 1"}])
    assert files_holding(data_dir, "quokka") == files_holding(data_dir, "wombat") == []
    assert sorted(await (await start_chat()).facts("ana")) == ["Is allergic to soy", "Rows"]


async def test_nobody_is_imported_before_opting_in(move):
    assert (await move(CONFIDANT_OPT_IN="true")).count("has not opted in") == 2


async def test_an_export_without_user_ids_is_refused(move):
    with pytest.raises(SetupError, match="no memory with a user id"):
        await move(export=[{"memory": "Rows"}])


@pytest.mark.parametrize(
    "text",
    [
        '"Lind, Oda",{}\nb,{}',
        "\ufeffPeople: May\r\n;\r\nuser_id;account\r\nLind, Oda;{};\r\nc;\r\nb;{};\r\n",
        "Name\tAccount\tmem0\nOda\t{}\tLind, Oda\nBo\t{}\tb",
        "# Ours\nLind, Oda = {}  # The boss\nb -> {}",
        "Lind, Oda: {}\nb {}",
        '{{\n  "Lind, Oda": "{}",\n  "b": "{}"\n}}',
        '{{"Lind, Oda": "{}", "b": "{}"}}',
        "| id | account |\n|---|---|\n| Lind, Oda | {} |\n| b | {} |",
    ],
)
def test_the_mapping_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "map").write_bytes(text.format("Discord: 42", "slack:T1:U2").encode())
    assert read_mapping(tmp_path / "map", {"Lind, Oda", "b", "c"}) == {
        "Lind, Oda": Person("discord", "42"),
        "b": Person("slack", "U2", home="T1"),
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,discord:oda", "Line 1 .* ids, not names"),
        (b"a,slack:U2", "Line 1 .*WORKSPACE"),
        (b"a,42", "Line 1 .* no account"),
        (b"a,discord:1\nb,discrod:2", "Line 2 .* no account"),
        (b"a,discord:1\na,discord:2", "second account"),
        (b"user,account", "names no account"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_line(tmp_path, data, cause):
    (tmp_path / "map").write_bytes(data)
    with pytest.raises(SetupError, match=cause):
        read_mapping(tmp_path / "map", {"a", "b"})
