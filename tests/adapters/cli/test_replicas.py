"""Several Confidants on one PostgreSQL, Redis and Qdrant: as real processes, and as cores in this one."""

import asyncio
import itertools
import re
from collections import Counter
from contextlib import AsyncExitStack

import pytest

from adapters.cli import wiring
from bot.settings import Settings
from memory.errors import SetupError
from memory.jobs.worker import Handler
from memory.store import jobs, turns
from tests.chat import Chat
from tests.process import PATIENCE, confidant
from tests.services import query
from tests.standins.model import Gate
from tests.standins.qdrant import QdrantStandIn
from tests.standins.slack import BOT, SlackStandIn

PEOPLE = [f"U{number}" for number in range(8)]


class Socket(SlackStandIn):
    """One replica's connection to a workspace that all of them serve."""

    numbers = itertools.count(1)  # Shared, so that no two messages or envelopes have one id.

    async def __aenter__(self):
        await super().__aenter__()
        self._numbers = self.numbers
        for user in ("UANA", "UBEN", *PEOPLE):
            self.add_user(user, user.lower(), is_admin=user == "UANA")
        self.add_channel("CGENERAL", "general", ["UANA", "UBEN"])
        return self

    async def answer(self, action, holding):
        before = len(self.posts)
        await action
        return await self.until(lambda: next((p for p in self.posts[before:] if holding in p.text), None))

    async def tell(self, user, text):
        return await self.answer(self.say(user, self.dm(user), text), echo(text))

    async def run(self, user, line, holding):
        return await self.answer(self.command(user, "CGENERAL", line), holding)


def echo(text):
    """What the model answers to a message with a tag such as (7) in it."""
    return f"Echo {re.findall(r'[(]([a-z0-9]+)[)]', text)[-1]}."


async def eventually(url, sql):
    async with asyncio.timeout(PATIENCE):
        while not (rows := await query(url, sql)):
            await asyncio.sleep(0.05)
    return rows


async def held(url, word):
    rows = await query(url, "SELECT text FROM memories WHERE memories::text ILIKE $1", f"%{word}%")
    return [row["text"] for row in rows]


@pytest.fixture
async def qdrant(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with QdrantStandIn() as standin:
        yield standin


@pytest.fixture
def shared(postgres, redis, qdrant):
    return {"CONFIDANT_DATABASE_URL": postgres, "REDIS_URL": redis.url, **qdrant.environment}


async def test_two_processes_act_as_one_bot_and_either_outlives_the_other(
    environment, shared, postgres, qdrant, model
):
    environment = {name: value for name, value in environment.items() if not name.lower().endswith("_proxy")}
    model.default = lambda request: echo(request["messages"][-1]["content"])
    async with AsyncExitStack() as stack:
        sockets, processes, logs = {}, {}, {}
        for name in ("one", "two"):
            sockets[name] = await stack.enter_async_context(Socket())
            # The learning model's name shows which process holds a job.
            own = sockets[name].environment | {"CONFIDANT_LEARNING_MODEL": name}
            processes[name] = await stack.enter_async_context(confidant(environment | shared | own, "run"))
            logs[name] = asyncio.create_task(processes[name].communicate())
        one, two = sockets.values()
        await one.until(lambda: (one.connected and two.connected) or any(log.done() for log in logs.values()))
        assert not [log.result() for log in logs.values() if log.done()]
        assert len(await query(postgres, "SELECT * FROM alembic_version")) == 1
        assert len(qdrant.called("create")) == 1

        await deliver_everything_twice(one, two)
        await forget_on_the_other(one, two, model, postgres)
        await switch_a_channel_off(one, two)

        gate = Gate()
        model.learning_script.append((gate, {"facts": []}))
        model.learning_default = lambda _: {"facts": [{"text": "Keeps bees", "quote": "I keep bees"}]}
        await one.tell("UBEN", "I keep bees (bees)")
        key = "SELECT owner || ' ' || channel FROM memories WHERE text LIKE 'I keep bees%'"
        learning = f"kind = '{jobs.LEARN}' AND key IN ({key})"
        assert await query(postgres, f"UPDATE jobs SET due_at = 0 WHERE {learning} RETURNING 1")
        await gate.reached.wait()
        victim = model.learning_requests[-1]["model"]
        (survivor,) = processes.keys() - {victim}
        processes[victim].kill()
        await logs[victim]
        # As if the lease had run out.
        assert await query(
            postgres, f"UPDATE jobs SET leased_until = leased_until - 60 WHERE {learning} RETURNING 1"
        )
        await eventually(postgres, f"SELECT WHERE NOT EXISTS (SELECT FROM jobs WHERE {learning})")
        assert [request["model"] for request in model.learning_requests] == [victim, survivor]
        assert (await held(postgres, "Keeps bees")) == ["Keeps bees"]
        await sockets[survivor].run("UBEN", "/memory list", "Keeps bees")

        processes[survivor].terminate()
        log = b"".join([*await logs["one"], *await logs["two"]]).decode()

    assert processes[survivor].returncode == 0, log
    assert not [word for word in ("Traceback", "ERROR", "Warning", "quokka") if word in log], log
    # Counted only now, when no second answer can still be on its way.
    posts = [post.text for post in one.posts + two.posts]
    answers = Counter(tag for text in posts for tag in re.findall(r"Echo (\w+)\.", text))
    assert set(answers.values()) == {1}
    assert "off" not in answers
    assert len(model.requests) == len(answers)
    assert len(await held(postgres, "Plays the oboe")) == 1
    assert sum("Plays the oboe" in text for text in posts) == 1


async def deliver_everything_twice(one, two):
    events = [one.message(user, one.dm(user), f"Hello ({n})") for n, user in enumerate(PEOPLE)]
    mention = one.message("UBEN", "CGENERAL", f"<@{BOT}> Hello (all)")
    await asyncio.gather(
        *(socket.event(event) for event in (*events, mention, one.twin(mention)) for socket in (one, two)),
        *(s.command("U0", "CGENERAL", "/remember Plays the oboe", envelope="same") for s in (one, two)),
    )
    due = ["Plays the oboe", *(echo(event["text"]) for event in (*events, mention))]
    await one.until(lambda: all(any(text in post.text for post in one.posts + two.posts) for text in due))


async def forget_on_the_other(one, two, model, postgres):
    await one.run("UANA", "/remember Owns a quokka", "quokka")
    for socket, tag in ((one, "a"), (two, "b")):
        await socket.tell("UANA", f"What do I own? ({tag})")
        assert "quokka" in model.last_prompt
    offer = await one.run("UANA", "/forget quokka", "quokka")
    await two.answer(two.press("UANA", offer, "Forget"), "Forgotten")
    await one.answer(one.press("UANA", offer, "Forget"), "nothing changed")
    for socket, tag in ((one, "c"), (two, "d")):
        await socket.tell("UANA", f"What do I own? ({tag})")
        assert "quokka" not in model.last_prompt
    assert await held(postgres, "quokka") == []


async def switch_a_channel_off(one, two):
    await two.answer(two.say("UBEN", "CGENERAL", f"<@{BOT}> Anyone? (on)"), "Echo on.")
    await one.run("UANA", "/confidant channel off", "off")
    await two.say("UBEN", "CGENERAL", f"<@{BOT}> Anyone? (off)")
    await two.tell("U1", "Still there? (after)")


@pytest.fixture
async def open_replica(variables):
    async with AsyncExitStack() as stack:

        async def start(settings, **options):
            parts = await stack.enter_async_context(
                wiring.open_services(Settings(**variables | settings), **options)
            )
            return Chat(await stack.enter_async_context(wiring.run_core(parts)))

        yield start


@pytest.fixture
async def pair(shared, open_replica):
    return await asyncio.gather(open_replica(shared), open_replica(shared))


async def test_the_embedded_index_is_refused_a_second_process_whatever_its_folder(
    shared, postgres, open_replica, environment, tmp_path
):
    embedded = {"CONFIDANT_DATABASE_URL": postgres}
    first = await open_replica(embedded)
    elsewhere = embedded | {"CONFIDANT_DATA_DIR": str(tmp_path / "elsewhere")}
    async with confidant(environment | elsewhere, "worker") as process:
        said = " ".join(b"".join(await process.communicate()).decode().split())
    assert process.returncode
    assert "embedded index serves one process; several need QDRANT_URL" in said
    assert "Traceback" not in said
    for settings in (embedded, shared):
        with pytest.raises(SetupError, match="embedded index"):
            await open_replica(settings)
    assert "Noted." in (await first.direct("ana", "Still there?")).reply


async def test_replicas_are_not_joined_by_an_embedded_index_or_a_rebuild(
    shared, postgres, pair, open_replica
):
    with pytest.raises(SetupError, match="several need QDRANT_URL"):
        await open_replica({"CONFIDANT_DATABASE_URL": postgres})
    with pytest.raises(SetupError, match="needs it alone"):
        await open_replica(shared, reindex=True)


async def test_two_workers_never_take_the_same_job(pair, postgres):
    taken, both_busy = [[], []], asyncio.Event()

    def handler(own):
        async def run(keys):
            own.extend(keys)
            if all(taken):
                both_busy.set()
            await both_busy.wait()

        return Handler(run, batch=3, lanes=4)

    for chat, own in zip(pair, taken, strict=True):
        chat.core.services.worker.handlers["chore"] = handler(own)
    async with pair[0].core.services.database.write() as transaction:
        await jobs.enqueue(transaction, "chore", range(300))
    await eventually(postgres, "SELECT WHERE NOT EXISTS (SELECT FROM jobs WHERE kind = 'chore')")
    assert sorted(map(int, taken[0] + taken[1])) == list(range(300))


async def test_a_forget_on_one_takes_a_reply_that_the_other_is_still_writing(pair, model, postgres):
    one, two = pair
    await one.mention("ana", "general", "The quokka bites")
    model.say([gate := Gate(), "The quokka does."])
    asking = asyncio.create_task(two.mention("ben", "general", "Who bites?"))
    await gate.reached.wait()
    await one.forget("ana", "quokka")
    gate.open()
    assert "quokka" not in (await asking).reply
    assert await held(postgres, "quokka") == []


async def test_a_forget_on_one_takes_a_reply_that_the_other_is_storing(pair, model, postgres, monkeypatch):
    one, two = pair
    await one.mention("ana", "general", "The quokka bites")
    await one.direct("ana", "/forget quokka")
    gate, add = Gate(), turns.add

    async def add_slowly(transaction, turn, *more, **options):
        added = await add(transaction, turn, *more, **options)
        if turn.text == "The quokka does.":
            gate.reached.set()
            await gate.opened.wait()
        return added

    monkeypatch.setattr(turns, "add", add_slowly)
    model.say("The quokka does.")
    async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as tasks:
        tasks.create_task(two.mention("ben", "general", "Who bites?"))
        await gate.reached.wait()
        forgetting = tasks.create_task(one.press("ana", "Forget"))
        waiting = (
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        )
        while not (forgetting.done() or await query(postgres, waiting)):
            continue
        gate.open()
    assert forgetting.result().reply.startswith("Forgotten")
    assert await held(postgres, "quokka") == []


async def test_a_crowd_that_talks_and_forgets_on_both_meets_no_deadlock(
    pair, postgres, qdrant, model, caplog
):
    async def visit(number):
        user, here, there = f"user{number}", pair[number % 2], pair[1 - number % 2]
        await here.direct(user, f"/remember Owns quokka{number}x")
        for chat in (here, there):
            answer = await chat.mention(user, f"room{number % 3}", f"I like quokka{number}x")
            assert "Noted." in answer.reply or "erased while" in answer.reply, answer.reply
        await there.chatter(user, f"room{number % 3}", "Just passing")
        assert (await there.forget(user, f"quokka{number}x")).reply.startswith("Forgotten")
        await here.direct(user, "/remember Prefers Scala")

    async def hurry_the_jobs():
        while not visits.done():
            await asyncio.gather(*(chat.settle() for chat in pair))

    async with asyncio.timeout(PATIENCE):
        # More people than both pools have connections.
        visits = asyncio.gather(*map(visit, range(30)))
        await asyncio.gather(visits, hurry_the_jobs())
        await pair[0].settle()
        await eventually(postgres, f"SELECT WHERE NOT EXISTS (SELECT FROM jobs WHERE kind = '{jobs.INDEX}')")

    assert [record.getMessage() for record in caplog.records if record.levelname != "INFO"] == []
    assert await held(postgres, "quokka") == []
    assert len(await held(postgres, "Prefers Scala")) == 30
    indexed = {point.payload["memory"] for point in qdrant.local.scroll("confidant", limit=10_000)[0]}
    assert indexed <= {row["id"] for row in await query(postgres, "SELECT id FROM memories")}
