"""Drives the core as people would, through the JSON lines protocol."""

import json
from types import SimpleNamespace

from adapters.console.json_lines import answer_line
from adapters.console.session import Session


class Answer(SimpleNamespace):
    @property
    def texts(self):
        return [memory["text"] for memory in self.memories]


class Chat:
    def __init__(self, core):
        self.core = core
        self._session = Session(core)

    async def send(self, **line):
        answer = await answer_line(self._session, json.dumps(line).encode())
        assert "error" not in answer, answer
        return Answer(**answer)

    async def direct(self, user, text, **more):
        return await self.send(user=user, text=text, **more)

    async def mention(self, user, channel, text, access="open", **more):
        return await self.send(user=user, channel=channel, access=access, text=text, **more)

    async def chatter(self, user, channel, text, **more):
        return await self.mention(user, channel, text, addressed=False, **more)

    async def press(self, user, label, **more):
        return await self.send(user=user, press=label, **more)

    async def settle(self):
        await self.send(settle=True)

    async def facts(self, user):
        return (await self.direct(user, "/memory list")).texts
