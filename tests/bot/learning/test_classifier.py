"""The classifier, on the real embedder and on wordings that are not among its examples."""

import asyncio

import pytest

from adapters.cli import wiring
from bot.learning.classifier import LASTING, Classifier
from bot.settings import Settings
from memory.index.embedder import DEFAULT_MODEL
from memory.records import ESSENTIAL


@pytest.fixture
def embedder():
    return wiring.LocalEmbedder(DEFAULT_MODEL, Settings().cache_dir)


@pytest.fixture
def judge(embedder):
    async def verdicts(*texts):
        return dict(zip(texts, await Classifier(embedder, Settings().cache_dir).judge(texts), strict=True))

    return verdicts


async def test_disclosures_last_and_small_talk_does_not(judge):
    told = ["i breed canaries", "My uncle owns a vineyard", "I can't stand jazz", "I work as a welder"]
    talk = ["thanks, that helps", "my build keeps crashing", "I wonder how tides work", "Write a haiku"]
    assert [text for text, verdict in (await judge(*told, *talk)).items() if verdict.lasting] == told


async def test_health_and_money_are_sensitive_and_their_neighbours_are_not(judge):
    sensitive = [
        "I was told I have Parkinson's",
        "I take Lexapro for my anxiety",
        "I make $120,000 a year",
        "I owe my brother 5000 dollars",
    ]
    ordinary = [
        "I'm studying law",
        "I am a nurse",
        "My name is Christian",
        "I'm allergic to peanuts",
        "I'm on a keto diet",
        "My budget is $500",
        "Ich habe zwei Kinder",
        "Я работаю в школе",
        "我喜欢打篮球",
    ]
    verdicts = await judge(*sensitive, *ordinary)
    assert [text for text, verdict in verdicts.items() if verdict.sensitive] == sensitive


async def test_names_allergies_and_instructions_get_their_rank(judge):
    labels = {
        "Friends call me Bo": "name",
        "Shrimp gives me a rash": "constraint",
        "im alergic to penuts": "constraint",
        "Always answer in German": "instruction",
        "I love peanuts": "preference",
        "I live in Leeds": "identity",
    }
    found = {text: (v.kind, v.importance) for text, v in (await judge(*labels)).items() if v.lasting}
    assert found == {text: LASTING[label] for text, label in labels.items()}


async def test_mere_talk_of_food_is_not_essential_and_so_cannot_fill_every_prompt(judge):
    talk = [
        "I've got some leftover parsley that I need to use up",
        "I've been picking a lot of courgettes from my allotment",
    ]
    verdicts = await judge(*talk, "I can't have dairy")
    assert [text for text, verdict in verdicts.items() if verdict.importance >= ESSENTIAL] == [
        "I can't have dairy"
    ]


async def test_a_cache_that_cannot_be_written_and_an_abandoned_fit_do_no_harm(embedder, tmp_path):
    (tmp_path / "file").touch()
    classifier = Classifier(embedder, tmp_path / "file" / "cache")
    fitting = asyncio.create_task(classifier.prepare())
    await asyncio.sleep(0)
    fitting.cancel()
    assert [v.lasting for v in await classifier.judge(["I live in Leeds", "ok thanks"])] == [True, False]
