import pytest

from memory.errors import SetupError
from memory.index import documents
from memory.store import jobs
from tests.standins.model import Gate


@pytest.fixture
def remote(model):
    return {"CONFIDANT_EMBEDDING_URL": model.url, "CONFIDANT_EMBEDDING_MODEL": "letters"}


async def test_recall_goes_on_by_words_while_the_endpoint_hangs(start_chat, model, remote):
    chat = await start_chat(**remote)
    await chat.mention("ana", "general", "The spare key is under the flowerpot")
    await chat.direct("ana", "My spare key code is 4417")
    await chat.settle()
    model.embedded.clear()
    model.embedding_gate = Gate()

    answer = await chat.mention("ana", "random", "Where is the spare key?")
    assert "The spare key is under the flowerpot" in answer.texts
    assert "4417" not in model.last_prompt

    await chat.direct("ana", "/remember Keeps bees")
    assert (await chat.direct("ana", "/memory search bees")).texts[0] == "Keeps bees"
    assert "Keeps bees" in (await chat.direct("ana", "/forget bees wasps")).texts
    assert not [text for text in model.embedded if "bees" in text]

    model.embedding_gate.open()
    await chat.settle()
    assert (await chat.direct("ana", "/memory search seebspeek")).texts[0] == "Keeps bees"


@pytest.mark.parametrize("status", [400, 413])
async def test_a_refused_text_stops_no_rebuild_and_is_still_found(start_chat, model, remote, status):
    chat = await start_chat()
    long, odd = "Zzz " * 40 + "at noon", "Owns a gramophone"
    for text in (long, odd, "Keeps bees"):
        await chat.direct("ana", f"/remember {text}")
    model.embedding_refusal = lambda text: status if len(text) > 100 or "gramophone" in text else None

    chat = await start_chat(**remote)
    assert not await jobs.count(chat.core.services.database, jobs.INDEX)
    for words, found in (("zzzzzz", long), ("gramophone", odd), ("seebspeek", "Keeps bees")):
        assert (await chat.direct("ana", f"/memory search {words}")).texts[0] == found


async def test_an_endpoint_that_refuses_everything_is_an_outage(start_chat, model, remote):
    chat = await start_chat(**remote)
    model.embedding_refusal = lambda text: 400
    await chat.direct("ana", "/remember Keeps bees")
    assert await jobs.count(chat.core.services.database, jobs.INDEX) == 1
    with pytest.raises(SetupError, match="CONFIDANT_EMBEDDING_MODEL"):
        await start_chat(**remote)


async def test_a_rebuild_counts_what_it_could_not_index(start_chat, remote, monkeypatch, capsys):
    chat = await start_chat()
    for text in ("Owns a gramophone", "Keeps bees"):
        await chat.direct("ana", f"/remember {text}")
    pieces = documents.pieces
    monkeypatch.setattr(documents, "pieces", lambda memory: pieces(memory if "bees" in memory.text else None))
    chat = await start_chat(**remote)
    assert "1 of 2 could not be indexed" in capsys.readouterr().err
    assert (await chat.direct("ana", "/memory search bees")).texts == ["Keeps bees"]
