import json

from tests.chat import files_holding
from tests.standins.model import chunk


def offering(**arguments):
    function = {"name": "offer_to_forget", "arguments": json.dumps(arguments)}
    return [chunk({"tool_calls": [{"index": 0, "id": "c0", "function": function}]})]


async def test_only_the_button_erases_and_the_request_goes_too(chat, model, data_dir):
    await chat.direct("ana", "/remember Keeps bees")
    await chat.direct("ana", "Vivo en Quokkaville")
    model.say(offering(words="Quokkaville"))
    preview = await chat.direct("ana", "Olvida lo de Quokkaville, por favor")
    assert "Vivo en Quokkaville" in preview.reply
    await chat.settle()
    assert files_holding(data_dir, "Vivo en Quokkaville")
    await chat.press("ana", "Forget")
    await chat.settle()
    assert await chat.kept("ana") == ["Keeps bees"]
    assert files_holding(data_dir, "Quokkaville") == []


async def test_a_model_can_offer_only_the_askers_own_memories(chat, model):
    await chat.mention("ben", "general", "/remember Owns a quokka")
    model.say(offering(words="quokka"))
    preview = await chat.mention("ana", "general", "Vergiss das mit dem Quokka")
    assert (preview.texts, preview.buttons) == ([], [])


async def test_with_no_words_it_offers_the_last_message(chat, model):
    for text in ("Hallo", "Danke schön"):
        await chat.direct("ana", text)
    model.say(offering())
    assert (await chat.direct("ana", "Vergiss das")).texts == ["Danke schön", "Vergiss das"]


async def test_everything_waits_for_the_button_too(chat, model):
    await chat.direct("ana", "/remember Keeps bees")
    model.say(offering(everything=True))
    assert "Keeps bees" in (await chat.direct("ana", "Oublie tout")).texts
    assert await chat.facts("ana") == ["Keeps bees"]
