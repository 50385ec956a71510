import pytest
from aiohttp import web

from tests.chat import files_holding


@pytest.fixture
def send(chat, tmp_path):
    async def send(name, data, text="What is this?"):
        (tmp_path / name).write_bytes(data)
        return await chat.direct("ana", text, file=str(tmp_path / name))

    return send


async def test_a_text_file_informs_one_reply_masked_and_is_not_stored(send, chat, model, data_dir):
    await send("notes.log", b"\xef\xbb\xbfThe quokka pays with 4111 1111 1111 1111", text="")
    assert "The quokka pays with [card number]" in model.last_prompt
    await chat.direct("ana", "What was in the file?")
    await chat.settle()
    assert "quokka" not in model.last_prompt
    assert files_holding(data_dir, "quokka") == []


async def test_a_long_file_is_cut_to_the_prompts_budget_and_the_person_is_told(send, model):
    answer = await send("book.txt", b"start " + b"word " * 200_000 + b"finish")
    assert "only the start and the end" in answer.reply
    assert "start word" in model.last_prompt
    assert "word finish" in model.last_prompt
    assert len(model.last_prompt) < 6000 * 3


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("a.pdf", 10, "only text files"),
        ("a.txt", 2**20 + 1, "1 MB"),
        ("a.png", 10 * 2**20 + 1, "10 MB"),
        ("a.txt", 10, "not text"),
    ],
)
async def test_any_other_file_is_left_out_with_the_reason(send, name, size, cause):
    answer = await send(name, b"\0" * size)
    assert answer.reply.startswith("Noted.")
    assert cause in answer.reply


async def test_an_image_goes_to_a_model_that_takes_it_and_is_explained_otherwise(send, model):
    assert (await send("cat.png", b"\x89PNG")).reply == "Noted."
    assert (
        model.requests[-1]["messages"][-1]["content"][1]["image_url"]["url"]
        == "data:image/png;base64,iVBORw=="
    )
    model.say(web.json_response({"error": {"message": "This model has no vision."}}, status=400))
    assert "would not take the image" in (await send("cat.png", b"\x89PNG")).reply
    assert "tools" in model.requests[-1]


async def test_a_text_file_is_read_in_the_encoding_that_it_was_saved_in(send, model):
    await send("notes.txt", "Die Tür öffnet um fünf".encode("utf-16"))
    assert "Die Tür öffnet um fünf" in model.last_prompt
