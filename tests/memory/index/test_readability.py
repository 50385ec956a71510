"""Which texts an embedder can read. The lines are model-written."""

import time

import numpy as np
import pytest

from adapters.cli import wiring
from bot.llm.embeddings import RemoteEmbedder
from bot.settings import Settings
from memory.index import readability
from memory.index.embedder import DEFAULT_MODEL
from memory.index.readability import Readability, sample_sentences

FOREIGN = {
    "Thai": "พรุ่งนี้ฉันจะไปหาหมอฟัน",
    "Korean": "저는 주말마다 등산을 가요",
    "Arabic": "أعمل في مكتبة صغيرة",
    "Russian": "Я работаю в школе",
    "Chinese": "我用 Python 写了一个小工具",
    "Japanese": "コーヒーが好きです",
    "Spanish": "Mi hermana trabaja en una panadería",
    "German": "Ich habe zwei Kinder",
    "shouted German": "ICH HABE MEINEN SCHLÜSSEL VERLOREN",
    "Vietnamese": "Tôi thích cà phê",
    "Thai with a link": "ดูนี่สิ https://example.com/a/long/english/address",
}


@pytest.fixture
def english():
    return wiring.LocalEmbedder(DEFAULT_MODEL, Settings().cache_dir)


def readable(embedder):
    return {language for language, text in FOREIGN.items() if embedder.can_read(text)}


def vectors_of_a_model_that_reads(*scripts):
    """A sentence that it reads is near its translations. All the others are near each other."""
    vectors = []
    for number, (script, _) in enumerate(readability._samples()):
        if number == 0 or script in scripts:
            vectors += (np.eye(3, 4) + 1).tolist()  # Unrelated ones are at 0.86, as with some real models.
        else:
            vectors += [[0, 0, 0, 1]] * 3
    return vectors


def test_the_default_embedder_reads_no_other_language(english):
    assert readable(english) == set()


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "Keeps bees",
        "im alergic to penuts",
        "My name is Wojciech Szczepański",
        "My name is Дмитрий",
        "I live in 東京",
        "Giuseppe Verdi",
        "i love jalapeño quesadillas 🌮",
        "kubectl get pods -n kube_system",
        "it fails at `der_wert = ein_anderer_wert`",
        "4417",
        "https://example.com/es/como-hacer-una-tortilla",
    ],
)
def test_short_lines_names_typos_and_code_are_english(english, text):
    assert english.can_read(text)


@pytest.mark.parametrize("text", ["", " \n", "🎉🎉", "\ud83d"], ids=ascii)
def test_there_is_nothing_to_read_without_a_letter_or_digit(english, text):
    assert not english.can_read(text)


@pytest.mark.parametrize("unit", ["a", "a-", "`", "é ", "\u0301\u0316", "茶", "http://"], ids=ascii)
def test_a_huge_text_takes_no_time(english, unit):
    text, start = unit * 2_000_000, time.thread_time()
    english.can_read(text)
    assert time.thread_time() - start < 0.1


async def test_the_samples_show_that_the_default_model_reads_only_english(english):
    assert readable(Readability.measured(await english.embed_documents(sample_sentences()))) == set()


def test_a_model_reads_the_scripts_whose_samples_it_understands():
    measured = Readability.measured(vectors_of_a_model_that_reads("CJK", "HANGUL"))
    assert readable(measured) == {"Chinese", "Korean"}
    assert measured.can_read("I keep bees")


async def test_a_remote_model_is_measured_when_it_connects(model, monkeypatch):
    settings = Settings(CONFIDANT_EMBEDDING_URL=model.url, CONFIDANT_EMBEDDING_MODEL="letters")
    async with RemoteEmbedder.connect(settings) as counts_letters:
        assert readable(counts_letters) == set()

    known = dict(zip(sample_sentences(), vectors_of_a_model_that_reads("LATIN", "ARABIC"), strict=True))

    async def answer(_, texts):
        return [known.get(text, [1, 1, 1, 1]) for text in texts]

    monkeypatch.setattr(RemoteEmbedder, "_request", answer)
    async with RemoteEmbedder.connect(settings) as multilingual:
        assert readable(multilingual) == {"Arabic", "Spanish", "German", "shouted German", "Vietnamese"}


def test_scripts_are_still_told_apart_if_the_identifier_cannot_be_unpacked(english, monkeypatch, caplog):
    english.can_read("Wait until the identifier is loaded")
    monkeypatch.setattr("tempfile.tempdir", "no-such-folder")
    monkeypatch.setattr(readability, "_identifier", readability._identifier.__wrapped__)
    assert english.can_read("I keep bees")
    assert not english.can_read(FOREIGN["Thai"])
    assert "TMPDIR" in caplog.text
