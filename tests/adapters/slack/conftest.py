import asyncio
from contextlib import AsyncExitStack

import pytest

from adapters.slack.connection import serve
from bot.settings import Settings
from bot.text.translation import LANGUAGES
from tests.languages import NOTICE, said_in
from tests.standins.slack import BOT, SlackStandIn

NOTICE_ENDINGS = ("forget erases.", *(said_in(language, NOTICE) for language in LANGUAGES))


class Members(SlackStandIn):
    """A workspace whose members wait for the bot's answer."""

    def __init__(self):
        super().__init__()
        self.notices = []
        self.conversing = set()  # A token for each message that the core is still working on.

    def watch(self, core):
        converse = type(core).converse

        async def watched(message, outlet):
            self.conversing.add(token := object())
            try:
                await converse(core, message, outlet)
            finally:
                self.conversing.remove(token)

        core.converse = watched

    def _accept(self, body, channel, only_for=None):
        """First-contact notices are kept apart, so that none is taken for the next answer."""
        post = super()._accept(body, channel, only_for)
        if only_for and post.text.replace("/my-", "/").endswith(NOTICE_ENDINGS):
            self.notices.append(self.posts.pop())
        return post

    async def form_from(self, action):
        before = len(self.views)
        await action
        await self.until(lambda: len(self.views) > before)
        return self.views[before]

    async def answer_to(self, action):
        """The first post that follows, once it is no longer a draft."""
        before, earlier = len(self.posts), set(self.conversing)
        await action
        await self.until(lambda: len(self.posts) > before and self.conversing <= earlier)
        return self.posts[before]

    async def home_after(self, action):
        before = len(self.homes)
        await action
        await self.until(lambda: len(self.homes) > before)
        return self.homes[before]

    async def tell(self, user, text, **fields):
        return await self.answer_to(self.say(user, self.dm(user), text, **fields))

    async def ask(self, user, channel, text, **fields):
        return await self.answer_to(self.say(user, channel, f"<@{BOT}> {text}", **fields))

    async def run(self, user, channel, line):
        return await self.answer_to(self.command(user, channel, line))

    async def click(self, user, post, label):
        return await self.answer_to(self.press(user, post, label))


@pytest.fixture
async def workspace(monkeypatch):
    """Slack, with no bot connected yet."""
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    async with Members() as slack:
        slack.add_user("UANA", "Ana")
        slack.add_user("UBEN", "Ben")
        slack.add_user("UCY", "Cy")
        slack.add_user("UGUEST", "Gus", is_restricted=True)
        slack.add_channel("CGENERAL", "general", ["UANA", "UBEN", "UCY"])
        slack.add_channel("CRANDOM", "random", ["UANA", "UBEN"])
        slack.add_channel("CPRIVATE", "leads", ["UANA", "UBEN"], is_private=True)
        slack.add_channel("CGROUP", "mpdm-ana--ben", ["UANA", "UBEN"], is_mpim=True)
        slack.add_channel("CCONNECT", "partners", ["UANA"], is_ext_shared=True)
        slack.add_channel("CGUESTS", "contractors", ["UANA", "UBEN", "UCY", "UGUEST"])
        yield slack
        assert not slack.violations


@pytest.fixture
async def connect(workspace, start_core, connection_checks):
    """Connects a core to the workspace. `connect.stop()` lets work under way finish, as SIGTERM does."""

    async def stop(task):
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    async with AsyncExitStack() as running:

        async def start(core, **overrides):
            before = workspace.connections
            workspace.watch(core)
            settings = Settings(**workspace.environment | overrides)
            task = asyncio.create_task(serve(core, settings, connection_checks.append))
            running.push_async_callback(stop, task)
            await workspace.until(lambda: workspace.connections > before or task.done())

        start.stop = running.aclose
        yield start


@pytest.fixture
async def slack(workspace, core, connect):
    await connect(core)
    return workspace
