"""Stopping and starting a person's memory."""

import time

from bot.commands.spec import Action, CommandSpec
from bot.events import Reply
from bot.policy import consent
from bot.request import Request
from memory.store import people


async def pause(request: Request, _: object) -> Reply:
    async with request.database.write() as transaction:
        await people.update(transaction, request.person.key, remembering=False, paused_at=time.time())
    return Reply(
        "Paused. I still answer, but keep nothing new from you until /memory resume. "
        "What I already have stays until you /forget it."
    )


async def resume(request: Request, _: object) -> Reply:
    # What was said during the pause must not be read from the platform afterwards.
    ended = {} if request.remembering else {"paused_at": time.time()}
    async with request.database.write() as transaction:
        await people.update(transaction, request.person.key, remembering=True, **ended)
    return Reply("Your memory is on: I keep what you say to me from now on.")


async def _notice(request: Request, _: None) -> Reply:
    return Reply(consent.notice(request))


COMMANDS = (
    CommandSpec("memory pause", "Stop me keeping anything from you.", pause),
    CommandSpec("memory resume", "Let me keep what you say to me.", resume),
)
ACTIONS: dict[str, Action] = {"notice": _notice, "pause": pause, "resume": resume}
