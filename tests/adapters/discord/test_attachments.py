"""Files sent with a message, and the mark on a message that something was learned from."""

import pytest


async def test_a_message_with_only_a_file_is_answered_and_the_file_is_not_kept(server, model):
    file = server.attachment(b"The launch code is heron", content_type="text/plain")
    await server.answer_to(server.write("ana", server.dm("ana"), "", attachments=[file]))
    assert "heron" in model.last_prompt
    await server.direct("ana", "What was the launch code?")
    assert "heron" not in model.last_prompt


async def test_an_image_reaches_the_model_as_data(server, model):
    file = server.attachment(b"pixels", filename="cat.png", content_type="image/png")
    await server.mention("ana", server.general, "What is this?", attachments=[file])
    assert "data:image/png;base64,cGl4ZWxz" in model.last_prompt


async def test_other_files_are_explained_and_not_fetched(server):
    file = server.attachment(b"PK", filename="a.zip", content_type="application/zip")
    post = await server.mention("ana", server.general, "What is this?", attachments=[file])
    assert "only text files" in post["content"]
    await server.say("ana", server.general, "Notes", attachments=[server.attachment(b"Not for the bot")])
    await server.mention("ben", server.general, "Hello")
    assert "download" not in server.calls


@pytest.mark.parametrize("where", ["dm", "channel", "thread"])
async def test_a_message_that_taught_something_gets_a_reaction(standin, running, start_core, where):
    core = await start_core(CONFIDANT_MODEL=None)
    async with running(core):
        thread = await standin.thread(standin.general)
        channel = {"dm": standin.dm("ana"), "channel": standin.general, "thread": thread}[where]
        told = standin.write("ana", channel, f"<@{standin.user('confidant')['id']}> I live in Oslo.")
        await standin.answer_to(told)
        await core.settle()
        assert standin.reactions == [(channel, told["id"], "\N{BRAIN}")]


async def test_a_refused_reaction_does_not_cost_the_fact(standin, running, start_core):
    core, standin.refusals["react"] = await start_core(CONFIDANT_MODEL=None), 403
    async with running(core):
        await standin.direct("ana", "I live in Oslo.")
        await core.settle()
        assert "react" in standin.calls
        assert "Oslo" in (await standin.slash("ana", standin.general, "memory list")).text
