"""A deletion takes the replies that pass its words on, and not those that happen to share one."""

CHANNELS = [f"room-{number}" for number in range(5)]


async def test_a_word_that_the_model_uses_unprompted_is_no_echo(chat, model):
    await chat.mention("ana", "general", "I start at Halvorsen next month", id="secret")
    await chat.settle()
    for channel in CHANNELS:
        model.say("At Halvorsen.", "Halvorsen, I hear.", "Have a good month.")
        await chat.mention("ana", channel, "Where do I start?")
        await chat.mention("ben", channel, "Where does she?")
        await chat.mention("ben", channel, "Goodbye")

    await chat.send(user="ana", channel="general", delete="secret")

    for channel in CHANNELS:
        await chat.mention("ben", channel, "Hello again")
        assert "Halvorsen" not in model.last_prompt
        assert "Have a good month." in model.last_prompt


async def test_a_sentence_that_the_embedder_refuses_spares_no_paraphrase(start_chat, model):
    chat = await start_chat(CONFIDANT_EMBEDDING_URL=model.url, CONFIDANT_EMBEDDING_MODEL="letters")
    model.embedding_refusal = lambda text: 400 if "gramophone" in text else None
    model.say("Well done.", "Nesrovlah derih em.")  # The same letters, so to this embedder the same meaning.
    await chat.mention("ana", "general", "Halvorsen hired me. Nice gramophone.", id="secret")
    await chat.mention("ben", "general", "Say that backwards")

    await chat.send(user="ana", channel="general", delete="secret")

    await chat.mention("ben", "general", "Hello again")
    assert "Nesrovlah" not in model.last_prompt
