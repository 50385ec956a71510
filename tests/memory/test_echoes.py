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
