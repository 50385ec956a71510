import pytest
from aiohttp import web

from tests.standins.model import Gate, Model

MESSAGE = "My cat is called Miso"


def refusal(status, code="error"):
    body = {"error": {"message": "provider-detail", "type": code, "code": code}}
    return web.json_response(body, status=status, headers={"x-should-retry": "false"})


FAULTS = {
    "failing": (lambda: refusal(503), "503"),
    "busy": (lambda: refusal(429), "busy"),
    "out of quota": (lambda: refusal(429, "insufficient_quota"), "out of credit"),
    "out of credit": (lambda: refusal(402), "out of credit"),
    "wrong key": (lambda: refusal(401), "OPENAI_API_KEY"),
    "wrong name": (lambda: refusal(404), "CONFIDANT_MODEL"),
    "a web page": (lambda: web.Response(text="<p>provider-detail</p>", content_type="text/html"), "model"),
    "broken JSON": (lambda: web.Response(text='data: {"cho\n\n', content_type="text/event-stream"), "model"),
    "wrong shape": (lambda: [{"choices": [7]}], "model"),
    "error in the stream": (lambda: [{"error": {"message": "provider-detail"}}], "model"),
    "nothing": (lambda: [], "no answer"),
    "blank": (lambda: " \n", "no answer"),
    "only a thought": (lambda: ["<thi", "nk>provider-detail"], "no answer"),
}


async def assert_carries_on(chat, model):
    model.say("Miso, you said.")
    assert (await chat.direct("ana", "What is my cat called?")).reply.startswith("Miso, you said.")
    assert MESSAGE in model.last_prompt
    assert "Sorry" not in model.last_prompt


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_gets_a_short_apology_and_loses_nothing(chat, model, caplog, fault):
    answer, cause = FAULTS[fault]
    model.say(answer())
    reply = (await chat.direct("ana", MESSAGE)).reply
    assert reply.startswith("Sorry")
    assert cause in reply
    assert len(reply) < 200
    assert "provider-detail" not in reply
    assert "Miso" not in caplog.text
    await assert_carries_on(chat, model)


async def test_a_message_sent_while_the_model_is_down_is_kept(start_chat, model):
    stopped = Model()
    await stopped.start()
    chat = await start_chat(OPENAI_BASE_URL=stopped.url)
    await stopped.stop()
    assert "cannot be reached" in (await chat.direct("ana", MESSAGE)).reply
    await assert_carries_on(await start_chat(), model)


async def test_a_model_that_never_answers_is_given_up_on(start_chat, model):
    chat = await start_chat(CONFIDANT_MODEL_TIMEOUT="0.2")
    usual, model.default = model.default, lambda request: [Gate()]
    for text in (MESSAGE, "Are you there?"):
        assert "too long" in (await chat.direct("ana", text)).reply
    model.default = usual
    await assert_carries_on(await start_chat(), model)


async def test_an_answer_that_breaks_off_is_shown_as_far_as_it_got(chat, model):
    model.say(["What a fine", None])
    reply = (await chat.direct("ana", MESSAGE)).reply
    assert reply.startswith("What a fine")
    assert "cut off" in reply
    await assert_carries_on(chat, model)


@pytest.mark.parametrize(
    "pieces",
    [
        list("<think>musing</think>Hello."),
        ["Hello.", "<thi", "nk>musing"],
        ["musing</th", "ink>Hello."],
        ["<thinking>musing</thinking>Hel", "<think>musing</think>lo.<thi"],
    ],
    ids=["split", "unclosed", "unopened", "several"],
)
async def test_thoughts_are_neither_posted_nor_stored(chat, model, data_dir, pieces):
    model.say(pieces)
    assert (await chat.direct("ana", MESSAGE)).reply == "Hello."
    await assert_carries_on(chat, model)
    assert "musing" not in model.last_prompt
    stored = b"".join(file.read_bytes() for file in data_dir.glob("confidant.db*") if "shm" not in file.name)
    assert b"Hello." in stored
    assert b"musing" not in stored
