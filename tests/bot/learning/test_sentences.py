"""The person's own sentence goes with a model's wording, but only where its message may."""

import pytest

from tests.bot.learning.test_learning import fact
from tests.chat import files_holding

pytestmark = pytest.mark.both_databases

SAID = "I keep bees and I own a quokka"


@pytest.fixture
async def told(chat, model):
    """One sentence in an open channel gave facts 1 and 2."""
    model.learning_script.append(
        {"facts": [fact("Keeps bees", "I keep bees"), fact("Owns a quokka", "I own a quokka")]}
    )
    await chat.mention("ana", "general", SAID)
    await chat.settle()
    assert await chat.facts("ana") == ["Keeps bees", "Owns a quokka"]


async def test_the_sentence_is_beside_the_wording_in_prompts_and_lists(chat, model, told):
    await chat.mention("ana", "random", "Do I keep bees?")
    assert f'"Keeps bees" (they said "{SAID}")' in model.last_prompt
    for command in ("list", "profile", "search bees", "edit 1"):
        assert f"Keeps bees – “{SAID}”" in (await chat.direct("ana", f"/memory {command}")).reply


async def test_narrowing_one_fact_keeps_the_sentence_from_travelling_with_the_other(chat, model, told):
    await chat.direct("ana", "/memory edit 2 only in DMs")
    await chat.settle()
    await chat.mention("ana", "random", "Do I keep bees?")
    assert "Keeps bees" in model.last_prompt
    assert "quokka" not in model.last_prompt
    assert f"Keeps bees – “{SAID}”" in (await chat.direct("ana", "/memory list")).reply


async def test_a_widened_fact_goes_without_its_sentence(chat, model):
    model.learning_script.append({"facts": [fact("Keeps bees", "I keep bees")]})
    await chat.direct("ana", SAID)
    await chat.settle()
    await chat.direct("ana", "/memory edit 1 everywhere")
    await chat.mention("ana", "general", "Do I keep bees?")
    assert "Keeps bees" in model.last_prompt
    assert "quokka" not in model.last_prompt


async def test_a_forgotten_sentence_leaves_the_other_fact(chat, model, told, data_dir):
    await chat.direct("ana", "/memory edit 2 forget")
    await chat.press("ana", "Forget")
    await chat.settle()
    assert await chat.facts("ana") == ["Keeps bees"]
    await chat.direct("ana", "Do I keep bees?")
    assert "quokka" not in model.last_prompt
    assert files_holding(data_dir, "quokka") == []
