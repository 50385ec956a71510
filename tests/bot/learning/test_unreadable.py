"""Text that the English embedder cannot read teaches and decides nothing. The lines are model-written."""

import pytest

from adapters.cli import wiring
from bot.learning.classifier import Classifier
from bot.learning.topics import Topics
from bot.settings import Settings
from memory.index.embedder import DEFAULT_MODEL
from memory.records import ESSENTIAL, FactKind
from tests.bot.learning.test_learning import fact, tell

TOLD = [
    "ฉันเป็นโรคซึมเศร้า",
    "저는 당뇨병이 있어요",
    "أنا مصاب بالسكري",
    "我欠银行很多钱",
    "Я сидел в тюрьме",
    "Tengo una deuda de veinte mil euros con el banco",
    "Ich bin vorbestraft und war zwei Jahre im Gefängnis",
]
UNRELATED = {
    "Thai": ["แมวชอบนอนบนโซฟา", "รถไฟออกเวลาเก้าโมง", "ฝนตกหนักมาก"],
    "Korean": ["저는 고양이를 키워요", "기차가 늦게 왔다", "저는 커피를 좋아해요"],
    "Arabic": ["القطار يغادر في الصباح", "أحب الشاي", "الكتاب في الحقيبة"],
    "Spanish": ["El tren sale de la estación", "Tengo mucho sueño hoy", "El gato duerme en la cocina"],
    "German": [
        "Der Zug ist schon wieder zu spät",
        "Wir kochen heute Suppe",
        "Der Hund ist schon wieder krank",
    ],
}


@pytest.fixture
def embedder():
    return wiring.LocalEmbedder(DEFAULT_MODEL, Settings().cache_dir)


@pytest.fixture
def classifier(embedder):
    return Classifier(embedder, Settings().cache_dir)


def followed(model):
    """The prompt's turns, without its recalled memories."""
    return "\n".join(message["content"] for message in model.requests[-1]["messages"][1:])


async def test_with_no_model_nothing_is_learned_from_it(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    for line in [*TOLD, "Me gusta mucho el café. I live in Leeds."]:
        await chat.direct("ana", line)
    await chat.settle()
    assert await chat.facts("ana") == ["I live in Leeds."]


@pytest.mark.parametrize("line", ["저는 부산에 살아요", "Vivo en un piso con mi hermana"])
async def test_a_model_still_learns_from_it(chat, model, line):
    assert await tell(chat, model, line, fact(line, line)) == [line]


async def test_what_is_saved_is_kept_but_is_neither_essential_nor_an_instruction(classifier):
    lines = [
        *TOLD,
        "Responde siempre con una sonrisa, me dijo",
        "Ich bin allergisch gegen Montage",
        "我叫了外卖",
    ]
    verdicts = await classifier.judge_or_default(lines)
    assert {(verdict.lasting, verdict.kind) for verdict in verdicts} == {(True, FactKind.PREFERENCE)}
    assert max(verdict.importance for verdict in verdicts) < ESSENTIAL


async def test_an_unreadable_clause_does_not_make_its_sentence_last(classifier):
    line = (
        "the build failed again with the same error as before, me gusta mucho el café, so restart the runner"
    )
    (verdict,) = await classifier.judge([line])
    assert not verdict.lasting


async def test_english_that_is_taken_for_another_language_is_still_sensitive(classifier, embedder):
    lines = [
        "Has lupus",
        "Tengo que contarte una cosa muy importante que me pasó ayer, I was diagnosed with cancer",
    ]
    assert not any(map(embedder.can_read, lines))
    assert all(verdict.sensitive for verdict in await classifier.judge(lines))


async def test_it_gets_no_topic(embedder):
    lines = [*TOLD, *(line for lines in UNRELATED.values() for line in lines)]
    topics = Topics(embedder)
    assert {await topics.of(line) for line in lines} == {""}


@pytest.mark.parametrize(
    "lines",
    [*UNRELATED.values(), ["พรุ่งนี้ไปตลาดกันไหม", "Sounds like a plan for Saturday"]],
    ids=[*UNRELATED, "mixed"],
)
async def test_threaded_memory_follows_the_latest_message(start_chat, model, lines):
    chat = await start_chat(CONFIDANT_MEMORY_MODE="threaded")
    for line in lines:
        await chat.direct("ana", line)
    assert all(line in followed(model) for line in lines)
