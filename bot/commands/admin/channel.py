"""What a channel keeps of messages that are not addressed to the bot."""

import time
from dataclasses import replace

from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec
from bot.errors import RefusalError
from bot.events import Platform, Reply
from bot.replies import actions, buttons
from bot.request import Request
from bot.services import Services
from memory.records import CONTEXT_MESSAGES, Access, Mode, Place

MEANINGS = {
    Mode.LISTEN: "I keep every message in this channel, and can recall it here.",
    Mode.SHARE: "I keep every message in this channel, and use it to answer any member in any channel here "
    "that no outsider can read, and in their DMs.",
    Mode.CONTEXT: f"I keep this channel's last {CONTEXT_MESSAGES} messages for a day, to follow the "
    "conversation. Only messages addressed to me are remembered.",
    Mode.OFF: "I ignore this channel, mentions included. Commands still work.",
}
ANNOUNCEMENTS = {
    mode: f"An admin turned {name} on. From now on, {MEANINGS[mode]} /forget erases yours."
    for mode, name in ((Mode.LISTEN, "listening"), (Mode.SHARE, "sharing"))
}


async def set_mode(services: Services, request: Request, word: str) -> Reply:
    if not word:
        return Reply(f"This channel's mode is {request.state.mode}: {MEANINGS[request.state.mode]}")
    if word.lower() not in MEANINGS:
        raise RefusalError("A channel's mode is listen, share, context or off.")
    mode = Mode(word.lower())
    if mode is Mode.SHARE and request.place.access is not Access.OPEN:
        raise RefusalError(
            "Only a channel that every member, and nobody else, can read is shared. Use listen here."
        )
    if mode.keeps_all and request.state.mode is not mode:
        await announce(services.platforms[request.place.platform], request.place, ANNOUNCEMENTS[mode])
    await choices.for_channel(
        services.database, request, f"set the mode to {mode}", mode=mode, mode_since=time.time()
    )
    if mode is Mode.OFF:
        await services.expiry.clear_context(request.place)
        purge = actions.PREVIEW_PURGE.button("Purge what it kept", request.place.channel_key)
        text = f"This channel's mode is now off: {MEANINGS[mode]} What it kept is used in no other channel."
        return Reply(text, buttons=await buttons.offer(services.database, request, [purge]))
    return Reply(f"This channel's mode is now {mode}: {MEANINGS[mode]}")


async def announce(platform: Platform, place: Place, text: str) -> None:
    if not await platform.announce(replace(place, thread=""), text):
        raise RefusalError(
            "I listen only where I can tell the members so, and I could not post here. "
            "Add me to this channel and let me send messages, then try again."
        )


COMMANDS = (
    CommandSpec(
        "confidant channel",
        "Admins: choose what this channel keeps of messages not addressed to me.",
        set_mode,
        (Argument("mode", "What to keep.", required=False, choices=tuple(MEANINGS)),),
        admin=True,
    ),
)
