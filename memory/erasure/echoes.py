"""Finds what repeats a text, for erasure: the bot's replies and summaries, and a person's own messages."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from memory.errors import describe
from memory.index.documents import stems
from memory.index.protocol import Embedder
from memory.records import Fact, Memory, Turn
from memory.store import memories, receipts, tellings, turns
from memory.store.database import Sql, in_batches
from memory.words import bare, is_question, sentences

log = logging.getLogger(__name__)

CLOSE_COSINE = 0.65
SAME_COSINE = 0.8
MOST_SENTENCES = 2000  # With more than this to compare, a holder is taken to repeat the text.
EMBEDDING_SECONDS = 30
BACKGROUND_TURNS = 2000
COMMON_COUNT, COMMON_SHARE = 5, 0.02  # A word in this many of a channel's other messages is not distinctive.
HABIT_COUNT = 2  # A word in this many replies whose prompts lacked it is the model's own.
PASSAGE_WORDS = 3  # Fewer have no meaning of their own.
_CLAUSE_BREAK = re.compile(r"[,;:，、；]")


class Removed(NamedTuple):
    """The text that an erasure takes away."""

    words: frozenset[int]
    passages: list[str]

    @classmethod
    def whole(cls, texts: Iterable[str]) -> "Removed":
        passages = [sentence for text in texts for sentence in sentences(text)]
        return cls(frozenset[int]().union(*map(stems, passages)), passages)

    @classmethod
    def by_edit(cls, old: str, new: str) -> "Removed":
        before, after = bare(old).split(), bare(new).split()
        changes = SequenceMatcher(None, before, after).get_opcodes()
        runs = [before[start:end] for change, start, end, _, _ in changes if change != "equal"]
        return cls(stems(old) - stems(new), [" ".join(run) for run in runs if len(run) >= PASSAGE_WORDS])


class Echoes(NamedTuple):
    """The holders that repeat an erased text. A holder is a reply or summary whose receipt lists a memory."""

    ids: set[int]
    judged_up_to: int  # A holder with a higher id was stored too late to be judged.


class EchoFinder:
    def __init__(self, sql: Sql, embedder: Embedder) -> None:
        self._sql = sql
        self._embedder = embedder

    async def among_holders(self, sources: Collection[int], removed: Removed) -> Echoes:
        """Return the replies to these memories, and the holders that repeat a distinctive word or the meaning."""
        last_id = await memories.last_id(self._sql)
        all_holders = await receipts.holders_of(self._sql, sources) - set(sources)
        holders = {memory.id: memory for memory in await memories.by_ids(self._sql, all_holders)}
        words = await asyncio.to_thread(
            lambda: {one: stems(m.text) & removed.words for one, m in holders.items()}
        )
        rare, distinctive = await self._uncommon(holders.values(), {*sources, *all_holders}, removed.words)
        habitual = await self._habitual(words, distinctive)
        rare, distinctive = rare - habitual, distinctive - habitual
        found = {one for one, shared in words.items() if shared & rare}
        asked = {
            *sources,
            *(m.position for m in await memories.by_ids(self._sql, sources) if isinstance(m, Turn)),
        }
        found |= {one for one, m in holders.items() if isinstance(m, Turn) and m.parent_id in asked}
        # Only a prompt that held the text, or an echo of it, can lead to a paraphrase.
        carriers, judged = {*sources, *found}, set(found)
        while shown := set().union(*(await receipts.direct_holders(self._sql, carriers)).values()) - judged:
            judged |= shown
            echoing = {one for one in shown & holders.keys() if words[one] & distinctive}
            unsure = [holders[one] for one in shown & holders.keys() - echoing]
            close = await self._close(unsure, removed.passages, CLOSE_COSINE)
            if close is None:  # In doubt they go, and those that held them are judged by their words.
                close, removed = {memory.id for memory in unsure}, removed._replace(passages=[])
            found |= echoing | close
            carriers = echoing | close | (shown - holders.keys())  # What an erased reply said is not known.
        return Echoes(found, last_id)

    async def messages_telling(self, facts: Sequence[Fact]) -> set[int]:
        """Return the owner's messages that tell these facts, even if learning has not linked them yet."""
        if not facts:
            return set()
        told = await tellings.of_facts(self._sql, [fact.id for fact in facts])
        pairs = [*((fact.text, fact.quote) for fact in facts), *((one.text, one.quote) for one in told)]
        wordings = {text for pair in pairs for text in pair if text}
        said = await turns.addressed_by(self._sql, facts[0].owner)
        found = await asyncio.to_thread(_saying, said, set(map(bare, wordings)))
        waiting = [turn for turn in said if turn.to_learn and turn.id not in found]
        return found | (
            await self._close(waiting, list(wordings), SAME_COSINE, statements_only=True) or set()
        )

    async def _uncommon(
        self, holders: Iterable[Memory], involved: set[int], words: frozenset[int]
    ) -> tuple[frozenset[int], frozenset[int]]:
        """Return the words that the holders' channels hardly ever use otherwise, and those they do not often use."""
        texts = {
            row.text
            for channel in {memory.channel for memory in holders}
            for row in await turns.last_texts(self._sql, channel, BACKGROUND_TURNS)
            if row.id not in involved
        }
        uses = await asyncio.to_thread(
            lambda: Counter(word for text in texts for word in stems(text) & words)
        )
        common = max(COMMON_COUNT, COMMON_SHARE * len(texts))
        return frozenset(w for w in words if uses[w] <= 1), frozenset(w for w in words if uses[w] < common)

    async def _habitual(self, used: Mapping[int, frozenset[int]], words: frozenset[int]) -> frozenset[int]:
        """Return the words that the model uses of its own accord, given the words that each holder used.

        In a busy conversation every later reply is a holder, so counting cannot tell a habit from a secret
        that is passed on. But a secret is never in a reply without having been in its prompt.
        """
        counts = Counter(word for shared in used.values() for word in shared & words)
        open_words = {word for word, count in counts.items() if count >= COMMON_COUNT}
        unprompted: Counter[int] = Counter()
        known: dict[int, frozenset[int]] = {}
        for holder in sorted(used):
            if not (own := used[holder] & open_words):
                continue
            held = (await receipts.of(self._sql, holder)).keys()
            known |= {
                m.id: stems(m.text) & words for m in await memories.by_ids(self._sql, held - known.keys())
            }
            # What has been erased since may have had any word.
            unprompted.update(own.difference(*(known.get(one, words) for one in held)))
            open_words -= {word for word in own if unprompted[word] >= HABIT_COUNT}
        return frozenset(word for word, count in unprompted.items() if count >= HABIT_COUNT)

    async def _close(
        self,
        candidates: Sequence[Memory],
        passages: Sequence[str],
        cosine: float,
        *,
        statements_only: bool = False,
    ) -> set[int] | None:
        """Return the candidates with a sentence close in meaning to a passage, or None if that cannot be told."""
        said = [
            (memory.id, sentence)
            for memory in candidates
            for sentence in sentences(memory.text)
            if not (statements_only and is_question(sentence))
        ]
        if not (said and passages):
            return set()
        if len(texts := list({*passages, *(sentence for _, sentence in said)})) > MOST_SENTENCES:
            return None
        try:
            async with asyncio.timeout(EMBEDDING_SECONDS):
                vectors = np.array(
                    [v for part in in_batches(texts, 64) for v in await self._embedder.embed_documents(part)]
                )
        except Exception as error:
            log.warning("An erasure could not compare meanings: %s", describe(error))
            return None
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not lengths.all():  # The embedder refused a text.
            return None
        unit = dict(zip(texts, vectors / lengths, strict=True))
        wanted = np.array([unit[passage] for passage in passages])
        return {one for one, sentence in said if (wanted @ unit[sentence]).max() >= cosine}


def _saying(said: Sequence[Turn], wordings: set[str]) -> set[int]:
    """Return the turns in which one of the wordings is a whole sentence or clause, and no question."""
    return {
        turn.id
        for turn in said
        for sentence in sentences(turn.text)
        if not is_question(sentence)
        and not wordings.isdisjoint(map(bare, [sentence, *_CLAUSE_BREAK.split(sentence)]))
    }
