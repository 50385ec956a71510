"""What a channel keeps of messages that are not addressed to the bot."""

from dataclasses import replace

from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec
from bot.errors import RefusalError
from bot.events import Reply
from bot.request import Request
from bot.services import Services
from memory.records import CONTEXT_MESSAGES, Mode

MEANINGS = {
    Mode.LISTEN: "I keep every message in this channel, and can recall it here.",
    Mode.CONTEXT: f"I keep this channel's last {CONTEXT_MESSAGES} messages for a day, to follow the "
    "conversation. Only messages addressed to me are remembered.",
    Mode.OFF: "I ignore this channel, mentions included. Commands still work.",
}
ANNOUNCEMENT = f"An admin turned listening on. From now on, {MEANINGS[Mode.LISTEN]} /forget erases yours."


async def set_mode(services: Services, request: Request, word: str) -> Reply:
    if not word:
        return Reply(f"This channel's mode is {request.state.mode}: {MEANINGS[request.state.mode]}")
    if word.lower() not in MEANINGS:
        raise RefusalError("A channel's mode is listen, context or off.")
    mode = Mode(word.lower())
    if mode is Mode.LISTEN and request.state.mode is not mode:
        platform = services.platforms[request.place.platform]
        if not await platform.announce(replace(request.place, thread=""), ANNOUNCEMENT):
            raise RefusalError(
                "I listen only where I can tell the members so, and I could not post here. "
                "Add me to this channel and let me send messages, then try again."
            )
    await choices.for_channel(services.database, request, f"set the mode to {mode}", mode=mode)
    if mode is Mode.OFF:
        await services.erasure.clear_context(request.place)
    return Reply(f"This channel's mode is now {mode}: {MEANINGS[mode]}")


COMMANDS = (
    CommandSpec(
        "confidant channel",
        "Admins: choose what this channel keeps of messages not addressed to me.",
        set_mode,
        (Argument("mode", "What to keep.", required=False, choices=tuple(MEANINGS)),),
        admin=True,
    ),
)
