import pytest

from memory.records import Person, Place
from tests.standins.slack import BOT, TEAM


@pytest.mark.parametrize("channel", ["DUANA", "CGENERAL"])
async def test_a_message_that_taught_a_fact_is_marked(workspace, start_core, connect, channel):
    await connect(core := await start_core(CONFIDANT_MODEL=None))
    said = workspace.message("UANA", channel, f"<@{BOT}> I live in Lisbon")
    await workspace.answer_to(workspace.event(said))
    await core.settle()
    assert workspace.called("reactions.add") == [
        {"channel": channel, "timestamp": said["ts"], "name": "brain"}
    ]


async def test_a_dm_from_before_the_start_is_marked_too(slack, attached):
    ana, said = Person("slack", "UANA", home=TEAM), slack.message("UANA", "DUANA", "I live in Lisbon")
    slack.fail_next["conversations.open"].append("internal_error")
    for _ in range(2):
        await attached["slack"].react(ana, Place.direct(ana), said["ts"])
    assert [call["channel"] for call in slack.called("reactions.add")] == ["DUANA"]
