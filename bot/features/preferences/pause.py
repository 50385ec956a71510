"""Stopping and starting a person's memory."""

from bot.events import Reply
from bot.features.preferences.parts import Parts
from bot.policy import consent
from bot.replies import actions
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.translation import tr
from memory.lifecycle.selections import Everything
from memory.store import people


async def pause(parts: Parts, request: Request, _: object) -> Reply:
    await people.pause(request.database, request.person.key)
    return Reply(
        tr(
            "Paused. I still answer, but keep nothing new from you until /memory resume. "
            "So that you can follow up, I hold our last few turns, unsaved, until you are quiet for half an hour. "
            "What I already have stays until you /forget it."
        )
    )


async def resume(parts: Parts, request: Request, _: object) -> Reply:
    await people.resume(request.database, request.person.key, was_paused=not request.remembering)
    parts.paused_turns.erase(Everything(request.person))
    return Reply(tr("Your memory is on: I keep what you say to me from now on."))


async def switch_in_panel(parts: Parts, request: Request, pausing: bool) -> Choice:
    await (pause if pausing else resume)(parts, request, None)
    return actions.PANEL.pressed(None)


async def show_notice(parts: Parts, request: Request, _: None) -> Reply:
    return Reply(consent.notice(parts.settings, request))
