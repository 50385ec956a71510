import asyncio

import pytest

from adapters.common.streaming import Stream

NEVER = 3600


class Board:
    """A surface whose messages are separated by bars."""

    def __init__(self):
        self.messages, self.calls, self.refused = {}, [], set()
        self.called, self.free = asyncio.Event(), asyncio.Event()
        self.free.set()

    def parts(self, draft):
        return draft.split("|")

    async def send(self, part, *, first):
        message_id = str(len(self.calls))
        return message_id if await self._write("send", message_id, part) else None

    async def edit(self, message_id, part):
        return await self._write("edit", message_id, part)

    async def delete(self, message_id):
        del self.messages[message_id]

    async def _write(self, kind, message_id, part):
        self.calls.append((kind, part))
        self.called.set()
        await self.free.wait()
        if kind not in self.refused:
            self.messages[message_id] = part
        return kind not in self.refused

    async def show(self, stream, text):
        self.called.clear()
        stream.draft(saying(text))
        await asyncio.wait_for(self.called.wait(), 60)


def saying(text):
    async def current():
        return text

    return current


@pytest.fixture
def board():
    return Board()


async def test_the_first_words_and_the_ending_go_at_once_and_the_rest_waits(board):
    stream = Stream(board, NEVER)
    await board.show(stream, "One")
    stream.draft(saying("One two"))
    await asyncio.sleep(0.02)
    assert await stream.finish(["One two three"]) == list(board.messages)
    assert board.calls == [("send", "One"), ("edit", "One two three")]


async def test_an_empty_draft_does_not_hold_up_the_first_words(board):
    stream = Stream(board, NEVER)
    stream.draft(saying(""))
    await asyncio.sleep(0)
    await board.show(stream, "One")
    await stream.finish(["One"])
    assert board.calls == [("send", "One")]


async def test_a_slow_platform_gets_fewer_edits_and_the_ending(board):
    stream = Stream(board, 0)
    board.free.clear()
    await board.show(stream, "One")
    for text in ("One two", "One two three"):
        stream.draft(saying(text))
        await asyncio.sleep(0)
    ending = asyncio.create_task(stream.finish(["The end"]))
    await asyncio.sleep(0)
    board.free.set()
    await ending
    assert board.calls == [("send", "One"), ("edit", "The end")]


async def test_refused_calls_come_ever_further_apart(board):
    stream, board.refused, now = Stream(board, 0.01), {"send"}, asyncio.get_running_loop().time
    start = now()
    for _ in range(4):
        await board.show(stream, "One")
    assert now() - start > 0.13
    board.refused = set()
    assert await stream.finish(["One"])


async def test_a_shorter_ending_removes_the_messages_left_over(board):
    stream = Stream(board, NEVER)
    await board.show(stream, "One|two|three")
    assert len(await stream.finish(["Sorry"])) == 1
    assert list(board.messages.values()) == ["Sorry"]


async def test_an_ending_that_cannot_be_edited_in_is_posted_anew(board):
    stream, board.refused = Stream(board, NEVER), {"edit"}
    await board.show(stream, "One|tw")
    assert await stream.finish(["One", "two", "three"]) == list(board.messages)
    assert list(board.messages.values()) == ["One", "two", "three"]


async def test_a_second_post_leaves_the_answer_alone(board):
    stream = Stream(board, NEVER)
    await stream.finish(["The answer"])
    await stream.finish(["Sorry"])
    assert list(board.messages.values()) == ["The answer", "Sorry"]


async def test_a_draft_that_fails_does_not_cost_the_answer(board):
    async def broken():
        raise OSError

    stream = Stream(board, 0)
    stream.draft(broken)
    await asyncio.sleep(0)
    assert await stream.finish(["The answer"])


async def test_an_abandoned_stream_writes_no_more(board):
    stream = Stream(board, 0.01)
    await board.show(stream, "One")
    stream.draft(saying("One two"))
    stream.abandon()
    await asyncio.sleep(0.05)
    assert board.calls == [("send", "One")]
