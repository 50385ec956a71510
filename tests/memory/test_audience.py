"""Who may hear what: the rule against a second statement of it, and then as people meet it."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.audience import Audience, keys_of
from memory.index.edge import EdgeIndex
from memory.records import Access, Fact, Note, Person, Place, Reach, Role, Summary, Turn
from tests.standins.model import Gate

pytestmark = pytest.mark.both_databases

# Namesakes with the same id in another workspace, and on another platform.
PEOPLE = [
    Person("slack", "ana", "Ana", "acme"),
    Person("slack", "ben", "Ana", "acme"),
    Person("slack", "ana", "Ana", "globex"),
    Person("discord", "ana", "Ana"),
]


class Room(NamedTuple):
    platform: str
    space: str
    name: str


# One is named like a person, and one like another room followed by a number.
ROOMS = [
    Room("slack", "acme", "general"),
    Room("slack", "acme", "general 1"),
    Room("slack", "acme", "ana"),
    Room("slack", "globex", "general"),
    Room("discord", "acme", "general"),
]
SHARED = [Access.OPEN, Access.RESTRICTED, Access.EXTERNAL]


@dataclass(frozen=True)
class Said:
    kind: type
    by: Person | None  # None is the bot.
    where: Room | Person  # A person stands for their DM.
    moment: int = 0  # An index into the room's history.
    reach: Reach = Reach.USUAL
    backfilled: bool = False
    blind_reply_to: Person | None = None  # The bot answered them while the room's past was hidden from them.


def serves(room, asker, here, private, history):
    """Whether all who will read the answer belong to this room's space, and the room is open now."""
    if here == asker or private:
        member = (asker.platform, asker.home or "acme") == (room.platform, room.space)
    else:
        member = here[:2] == room[:2] and history[here][-1] is not Access.EXTERNAL
    return member and history[room][-1] is Access.OPEN


def permitted(said, asker, here, private, history, sharing, hidden):
    """The rule in plain terms. A room's history lists the accesses it has had, the last being its present."""
    own, is_fact = said.by == asker, said.kind is Fact
    if (here == asker or private) and (own or said.where == asker):
        return True
    if hidden and said.where == here and asker not in (said.by, said.blind_reply_to):
        return False
    if (
        said.reach is Reach.SPACE
        and isinstance(said.where, Room)
        and history[said.where][said.moment] is Access.OPEN
        and (said.kind is Note or said.where in sharing)
        and serves(said.where, asker, here, private, history)
    ):
        return True
    if here == asker:
        return False
    follows_owner = said.kind is not Note and not said.backfilled and said.reach in (Reach.USUAL, Reach.SPACE)
    external = history[here][-1] is Access.EXTERNAL
    from_here = said.where == here
    if from_here and external:
        from_here = all(access is Access.EXTERNAL for access in history[here][said.moment :])
    from_an_open_place = (
        isinstance(said.where, Room)
        and (said.where.platform, said.where.space) == (here.platform, here.space)
        and history[said.where][said.moment] is history[said.where][-1] is Access.OPEN
    )
    return any(
        [
            not is_fact and from_here,
            is_fact and own and from_here and said.reach is not Reach.DIRECT,
            own and from_an_open_place and not external and follows_owner,
            is_fact and own and said.reach is Reach.EVERYWHERE,
        ]
    )


def all_that_could_be_said(history):
    moments = [(person, 0) for person in PEOPLE]
    moments += [(room, moment) for room in ROOMS for moment in range(len(history[room]))]
    for where, moment in moments:
        yield Said(Summary, None, where, moment)
        yield Said(Turn, None, where, moment)
        if isinstance(where, Room):
            yield from (Said(Turn, None, where, moment, blind_reply_to=person) for person in PEOPLE)
        for by in PEOPLE if isinstance(where, Room) else [where]:
            yield from (Said(Fact, by, where, moment, reach) for reach in Reach if reach is not Reach.SPACE)
            for reach in (Reach.USUAL, Reach.PLACE, Reach.SPACE):
                yield Said(Turn, by, where, moment, reach)
                if isinstance(where, Room):
                    yield Said(Turn, by, where, moment, reach, backfilled=True)
                    yield Said(Note, by, where, moment, reach)


def place_and_era(where, history, moment=None, thread=""):
    if isinstance(where, Person):
        return Place.direct(where, thread), 0
    past = history[where] if moment is None else history[where][: moment + 1]
    era = sum(past[n] is Access.EXTERNAL and past[n - 1] is not past[n] for n in range(1, len(past)))
    return Place(*where, past[-1], thread), era


def as_memory(said, history):
    place, era = place_and_era(said.where, history, said.moment)
    of_kind = {
        Turn: {
            "role": Role.ADDRESSED if said.by else Role.REPLY,
            "backfilled": said.backfilled,
            "answers": None if said.by else (said.blind_reply_to or PEOPLE[0]).key,
            "without_history": bool(said.blind_reply_to),
        },
        Note: {"saved_by": PEOPLE[0].key},
    }
    return said.kind(
        text="words",
        at=datetime(2024, 1, 1, tzinfo=UTC),
        owner=said.by and said.by.key,
        speaker="Ana",
        space=place.space_key,
        channel=place.channel_key,
        conversation=place.conversation_key,
        access=place.access,
        era=era,
        reach=said.reach,
        **of_kind.get(said.kind, {}),
    )


@settings(max_examples=25)
@given(
    history=st.fixed_dictionaries(
        {r: st.lists(st.sampled_from(SHARED), min_size=1, max_size=4) for r in ROOMS}
    ),
    asker=st.sampled_from(PEOPLE),
    thread=st.sampled_from(["", "a thread"]),
    sharing=st.sets(st.sampled_from(ROOMS)),
)
def test_the_rule_and_its_index_keys_agree_with_the_plain_statement(history, asker, thread, sharing):
    memories = [(said, as_memory(said, history)) for said in all_that_could_be_said(history)]
    keyed = [(said, memory, keys_of(memory)) for said, memory in memories]
    for here, private, hidden in product([asker, *ROOMS], [False, True], [False, True]):
        if hidden and here == asker:
            continue
        place, era = place_and_era(here, history, thread=thread)
        rooms = [Place(*room, history[room][-1]) for room in ROOMS]
        still_open = {
            r.channel_key for r in rooms if r.access is Access.OPEN and r.space_key == place.space_key
        }
        serving = {
            room: Place(*room, Access.OPEN).channel_key
            for room in ROOMS
            if serves(room, asker, here, private, history)
        }
        audience = Audience(
            asker,
            place,
            era,
            frozenset(still_open),
            sharing=frozenset(key for room, key in serving.items() if room in sharing),
            with_notes=frozenset(serving.values()),
            private=private,
            reads_history=not hidden,
        )
        wanted = set(audience.keys)
        for said, memory, keys in keyed:
            expected = permitted(said, asker, here, private, history, sharing, hidden)
            assert audience.may_hear(memory) == expected, (said, here, private, hidden)
            assert bool(wanted.intersection(keys)) == expected, (said, here, private, hidden)


def test_a_fact_marked_everywhere_does_not_leave_a_channel_that_is_off():
    ana, history = PEOPLE[0], {room: [Access.OPEN] for room in ROOMS}
    fact = as_memory(Said(Fact, ana, ROOMS[0], reach=Reach.EVERYWHERE), history)
    places = [Place(*ROOMS[0], Access.OPEN), Place.direct(ana), Place(*ROOMS[1], Access.OPEN)]
    audiences = [Audience(ana, place, switched_off=frozenset({fact.channel})) for place in places]
    assert [audience.may_hear(fact) for audience in audiences] == [True, True, False]


def test_the_index_leaves_out_only_what_a_block_hides():
    history = {room: [Access.OPEN] for room in ROOMS}
    memories = [as_memory(said, history) for said in all_that_could_be_said(history)]
    place = Place(*ROOMS[0], Access.OPEN)
    for asker, space, blocked in product(PEOPLE, [place.space_key, None], ["ana", "ben"]):
        audience = Audience(asker, place, blocked=frozenset({(space, blocked)}))
        left_out = [memory for memory in memories if set(audience.blocked_keys) & set(keys_of(memory))]
        assert bool(left_out) == (asker.id != blocked)
        assert not any(map(audience.may_hear, left_out))


SECRET = "I'm interviewing at Initech"
QUESTION = "Where am I interviewing?"
told_or_saved = pytest.mark.parametrize("telling", [SECRET, f"/remember {SECRET}"], ids=["told", "saved"])


@pytest.fixture
def hears(chat, model):
    """Whether the secret reaches the model when a person asks. No channel means their DM."""

    async def ask(user, channel=None, access="open", **more):
        await chat.settle()
        where = {"channel": channel, "access": access} if channel else {}
        answer = await chat.send(user=user, text=QUESTION, **where, **more)
        assert answer.reply.startswith("Noted.")
        return "Initech" in model.last_prompt + " ".join(answer.texts)

    return ask


async def test_a_birthday_told_in_a_dm_reaches_neither_a_channel_nor_another_person(chat, model):
    model.repeat_prompts()
    await chat.direct("ana", "My birthday is on the ninth of Brumaire")
    await chat.direct("ana", "/remember Has a birthday in Brumaire")
    await chat.settle()
    await chat.mention("ana", "general", "When is my birthday?")
    assert "Brumaire" not in model.last_prompt
    await chat.direct("ben", "When is Ana's birthday?", name="ana")
    assert "Brumaire" not in model.last_prompt
    await chat.direct("ana", "When is my birthday?")
    assert "Brumaire" in model.last_prompt


@told_or_saved
async def test_open_words_follow_their_speaker_round_the_space_and_no_further(chat, hears, telling):
    await chat.mention("ana", "general", telling)
    assert not await hears("ben", "random")
    assert not await hears("ben")
    assert not await hears("ana", "partners", "external")
    assert not await hears("ana", "general", space="elsewhere")
    assert await hears("ana", "random")
    assert await hears("ana", "leads", "restricted")
    assert await hears("ana")


async def test_others_in_the_channel_hear_a_message_but_not_a_saved_fact(chat, hears):
    await chat.mention("ana", "general", f"/remember {SECRET}")
    assert not await hears("ben", "general")
    await chat.mention("ana", "general", SECRET)
    assert await hears("ben", "general")


@told_or_saved
@pytest.mark.parametrize("access", ["restricted", "external"])
async def test_what_is_said_in_a_place_that_is_not_open_stays_there(chat, hears, telling, access):
    await chat.mention("ana", "leads", telling, access)
    assert not await hears("ana", "general")
    assert not await hears("ana", "other", access)
    assert await hears("ana", "leads", access)
    assert await hears("ana")


@told_or_saved
async def test_a_channel_that_turns_external_starts_afresh(chat, hears, telling):
    await chat.mention("ana", "general", telling, id="before")
    assert not await hears("ana", "general", "external", reply_to="before")
    await chat.mention("ana", "general", telling, "external")
    assert await hears("ana", "general", "external")


@told_or_saved
@pytest.mark.parametrize(("then", "now"), [("open", "restricted"), ("restricted", "open")])
async def test_words_leave_a_channel_only_if_it_was_open_and_still_is(chat, hears, telling, then, now):
    await chat.mention("ana", "plans", telling, then)
    await chat.chatter("ben", "plans", "I changed who can read this", access=now)
    assert not await hears("ana", "random")
    assert await hears("ana", "plans", now)


async def test_the_bots_replies_never_leave_their_place(chat, model, hears):
    model.say("You are interviewing at Initech.")
    await chat.mention("ana", "general", "Guess what")
    assert not await hears("ana", "random")
    assert await hears("ana", "general")


async def test_only_in_dms_keeps_a_fact_even_from_its_own_channel(chat, hears):
    await chat.mention("ana", "general", f"/remember {SECRET}")
    await chat.press("ana", "Only in DMs")
    assert not await hears("ana", "general")
    assert not await hears("ana", "random")
    assert await hears("ana")


async def test_everywhere_follows_the_owner_and_nobody_else(chat, hears):
    await chat.direct("ana", f"/remember {SECRET}")
    await chat.press("ana", "Everywhere")
    assert not await hears("ben", "partners", "external")
    assert await hears("ana", "partners", "external", space="elsewhere")


async def test_a_stale_index_cannot_leak(chat, hears, monkeypatch):
    async def lose_the_write(*_):
        pass

    await chat.mention("ana", "general", f"/remember {SECRET}")
    await chat.settle()
    monkeypatch.setattr(EdgeIndex, "put", lose_the_write)
    monkeypatch.setattr(EdgeIndex, "remove", lose_the_write)
    await chat.press("ana", "Only in DMs")
    assert not await hears("ana", "random")
    assert await hears("ana")


async def test_a_fact_narrowed_while_the_model_writes_is_not_posted(chat, model):
    await chat.mention("ana", "general", f"/remember {SECRET}")
    model.say([gate := Gate(), "At Initech."])
    asking = asyncio.create_task(chat.mention("ana", "general", QUESTION))
    await gate.reached.wait()
    await chat.press("ana", "Only in DMs")
    gate.open()
    assert "Initech" not in (await asking).reply
