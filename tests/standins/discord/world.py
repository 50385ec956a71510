"""What the stand-in holds: one server, its people, channels and messages."""

import asyncio
import itertools
from datetime import UTC, datetime

TOKEN = "stand-in.discord.token"
BOT, SERVER, BOT_ROLE, OWNER = (str(10**17 + n) for n in range(1, 5))
VIEW, MANAGE_SERVER, MESSAGE_CONTENT = 1 << 10, 1 << 5, 1 << 15
HISTORY, SEND, ADMINISTRATOR, EVERYTHING = 1 << 16, 1 << 11, 1 << 3, (1 << 51) - 1
SUPPRESS_EMBEDS, EPHEMERAL = 4, 64
TEXT, DM, GROUP_DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 3, 11, 12, 15
NOTICE = "/memory pause stops me"
PATIENCE = 60  # Only ever spent by a test that is failing.


def deny(target, *, member=False, permissions=VIEW):
    return {"id": target, "type": int(member), "allow": "0", "deny": str(permissions)}


def allow(target, *, member=False, permissions=VIEW):
    return {"id": target, "type": int(member), "allow": str(permissions), "deny": "0"}


class World:
    def __init__(self):
        self.forbidden_intents = 0
        self.refusals = {}  # A handler's name, and the HTTP status to give in its place.
        self.allows_replies = True
        self.calls = []  # The name of each REST handler called.
        self.posts = []  # The bot's ordinary messages.
        self.edits = []  # The body of each edit to one of them. `posts` shows the outcome.
        self.reactions = []  # Each as channel, message and emoji.
        self.rate_limits = {}  # A handler's name, and how many more calls get a 429.
        self.holds = {}  # A handler's name, and an event that its calls wait for.
        self.violations = []  # Requests that Discord's specification does not allow.
        # A name and its roles, or None for someone who is not in the server.
        self.members = {"confidant": [BOT_ROLE]}
        self.member_fields = {}  # A name, and what else Discord says of that member.
        self.is_done_with = lambda message: True  # Nothing on the wire marks an answer's last edit.
        self.commands = []
        self.unlisted = set()  # The ids of messages that a page of history leaves out.
        self.public = False  # Whether anyone may add the bot. The user "owner" owns its application.
        self.team = {}  # If a team owns it: each name, and whether that person has accepted.
        self.server_owner = OWNER
        self.locale = "en-US"  # The server's.
        self.presence = "available"  # Or "unavailable" or "removed": the server, as a new session finds it.
        self.downloads = {}  # A file's id, and its bytes or a handler that answers in their place.
        self.takes_uploads = True
        self.intents = None
        self.sessions = 0
        self.shards = {}  # Each shard that identified, and its socket.
        self._ids = itertools.count()
        self._sequence = 0
        self._socket = None
        self._changed = asyncio.Event()
        self._users = {"confidant": {**self._new_user("confidant"), "id": BOT, "bot": True}}
        self._channels, self._dms, self._messages, self._interactions = {}, {}, {}, {}
        self._everyone = VIEW | HISTORY
        self._other_roles = {}
        self.general = self._new_channel("general")
        self.random = self._new_channel("random")
        self.staff = self._new_channel("staff", permission_overwrites=[deny(SERVER)])
        self.forum = self._new_channel("forum", type=FORUM)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                self._changed.clear()
                await self._changed.wait()
        return result

    def wake(self):
        self._changed.set()

    def user(self, name):
        if name not in self._users:
            self._users[name] = self._new_user(name)
        return self._users[name]

    def dm(self, name):
        if name not in self._dms:
            self._dms[name] = self._new_private_channel(DM, name)
        return self._dms[name]

    def group_dm(self, *names):
        return self._new_private_channel(GROUP_DM, *names)

    def _new_id(self, at=None):
        """An id holds the time of its making, in milliseconds since 2015."""
        return str(
            (int((at or datetime.now(UTC)).timestamp() * 1000) - 1420070400000 << 22) + next(self._ids)
        )

    def _now(self):
        return datetime.now(UTC).isoformat()

    def _new_user(self, name):
        return {"id": self._new_id(), "username": name, "discriminator": "0", "avatar": None}

    def _member(self, *roles):
        return {"roles": list(roles), "joined_at": self._now(), "flags": 0, "deaf": False, "mute": False}

    def _member_named(self, name):
        return {**self._member(*self.members.get(name) or ()), **self.member_fields.get(name, {})}

    def _roles(self):
        return [
            {"id": SERVER, "name": "@everyone", "permissions": str(self._everyone)},
            {"id": BOT_ROLE, "name": "confidant", "permissions": str(VIEW), "tags": {"bot_id": BOT}},
            *self._other_roles.values(),
        ]

    def _permissions(self, name, channel):
        """A member's permissions in a channel. A thread has those of its parent."""
        where = self._channels[channel]
        if "thread_metadata" in where:
            where = self._channels[where["parent_id"]]
        roles, granted = self.members.get(name) or (), 0
        for role in self._roles():
            if role["id"] in (SERVER, *roles):
                granted |= int(role["permissions"])
        if granted & ADMINISTRATOR or self.user(name)["id"] == self.server_owner:
            return EVERYTHING
        for targets in ([SERVER], roles, [self.user(name)["id"]]):
            overwrites = [one for one in where["permission_overwrites"] if one["id"] in targets]
            for one in overwrites:
                granted &= ~int(one["deny"])
            for one in overwrites:
                granted |= int(one["allow"])
        return granted

    def _new_channel(self, name, **fields):
        channel = {"id": self._new_id(), "guild_id": SERVER, "name": name, "type": TEXT, "position": 0}
        self._channels[channel["id"]] = {**channel, "permission_overwrites": [], **fields}
        return channel["id"]

    def _new_private_channel(self, kind, *names):
        channel = {"id": self._new_id(), "type": kind, "recipients": [self.user(name) for name in names]}
        self._channels[channel["id"]] = channel
        return channel["id"]

    def _new_message(self, author, channel, content, at=None):
        message = {
            "id": self._new_id(at),
            "channel_id": channel,
            "author": author,
            "content": content,
            "timestamp": at.isoformat() if at else self._now(),
            "type": 0,
            "flags": 0,
            "mentions": [],
            "components": [],
        }
        if "guild_id" in self._channels[channel]:
            message.update(guild_id=SERVER, member=self._member_named(author["username"]))
        self._messages[message["id"]] = message
        return message

    def _bot_message(self, channel, body):
        return {**self._new_message(self.user("confidant"), channel, ""), **body}
