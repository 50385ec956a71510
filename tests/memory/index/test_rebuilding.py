import shutil

import pytest

from memory.errors import SetupError
from memory.index.readability import sample_sentences

FACTS = [f"Locker {number} holds the spare cables" for number in range(70)]


@pytest.fixture
async def stopped(start_chat, start_core):
    chat = await start_chat()
    for text in ["Keeps bees on the roof", *FACTS]:
        await chat.direct("ana", f"/remember {text}")
    await start_core.stop()


async def finds_the_bees(chat):
    return (await chat.direct("ana", "/memory search bees")).texts[0] == "Keeps bees on the roof"


def remove(index):
    shutil.rmtree(index)


def garble(index):
    for file in index.rglob("*.json"):
        file.write_text("{")


def lose_the_points(index):
    for folder in ("segments", "wal"):
        shutil.rmtree(index / folder)


@pytest.mark.parametrize("damage", [remove, garble, lose_the_points])
async def test_a_missing_or_damaged_index_is_rebuilt(stopped, start_chat, data_dir, capsys, damage):
    damage(data_dir / "index")
    assert await finds_the_bees(await start_chat())
    assert "Rebuilding the index: 71 memories" in capsys.readouterr().err


async def test_a_model_of_another_dimension_rebuilds_and_an_interruption_resumes(
    stopped, start_chat, model, capsys
):
    other = {"CONFIDANT_EMBEDDING_URL": model.url, "CONFIDANT_EMBEDDING_MODEL": "letters"}
    model.embeddings_left = len(sample_sentences()) + 65
    with pytest.raises(SetupError, match="start again to resume"):
        await start_chat(**other)
    model.embeddings_left = len(sample_sentences()) + 100
    assert await finds_the_bees(await start_chat(**other))
    assert "Rebuilding the index: 7 memories" in capsys.readouterr().err


@pytest.mark.parametrize("remote", [False, True])
async def test_a_wrong_model_name_leaves_the_index_whole(stopped, start_chat, model, capsys, remote):
    with pytest.raises(SetupError, match="CONFIDANT_EMBEDDING_MODEL"):
        await start_chat(
            CONFIDANT_EMBEDDING_MODEL="nonesuch", CONFIDANT_EMBEDDING_URL=model.url if remote else None
        )
    assert await finds_the_bees(await start_chat())
    assert "Rebuilding" not in capsys.readouterr().err
