"""Stopping and starting a person's memory."""

from bot.commands.spec import CommandSpec, handles
from bot.events import Reply
from bot.policy import consent
from bot.replies import actions
from bot.request import Request
from bot.services import Services
from bot.text.translation import N_, tr
from memory.lifecycle.selections import Everything
from memory.store import people


async def pause(services: Services, request: Request, _: object) -> Reply:
    await people.pause(services.database, request.person.key)
    return Reply(
        tr(
            "Paused. I still answer, but keep nothing new from you until /memory resume. "
            "So that you can follow up, I hold our last few turns, unsaved, until you are quiet for half an hour. "
            "What I already have stays until you /forget it."
        )
    )


async def resume(services: Services, request: Request, _: object) -> Reply:
    await people.resume(services.database, request.person.key, was_paused=not request.remembering)
    services.held_turns.erase(Everything(request.person))
    return Reply(tr("Your memory is on: I keep what you say to me from now on."))


async def _notice(services: Services, request: Request, _: None) -> Reply:
    return Reply(consent.notice(services.settings, request))


COMMANDS = (
    CommandSpec("memory pause", N_("Stop me keeping anything from you."), pause),
    CommandSpec("memory resume", N_("Let me keep what you say to me."), resume),
)
BUTTONS = (handles(actions.NOTICE, _notice),)
