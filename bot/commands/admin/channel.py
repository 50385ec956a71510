"""What a channel keeps of messages that are not addressed to the bot."""

from dataclasses import replace

from bot.commands.admin import choices
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Reply
from bot.request import RefusalError, Request
from memory.records import Mode
from memory.store import turns

MEANINGS = {
    Mode.LISTEN: "I keep every message in this channel, and can recall it here.",
    Mode.CONTEXT: f"I keep this channel's last {turns.CONTEXT_MESSAGES} messages for a day, to follow the "
    "conversation. Only messages addressed to me are remembered.",
    Mode.OFF: "I ignore this channel, mentions included. Commands still work.",
}
ANNOUNCEMENT = f"An admin turned listening on. From now on, {MEANINGS[Mode.LISTEN]} /forget erases yours."


async def set_mode(request: Request, word: str) -> Reply:
    if not word:
        return Reply(f"This channel's mode is {request.standing.mode}: {MEANINGS[request.standing.mode]}")
    if word.lower() not in MEANINGS:
        raise RefusalError("A channel's mode is listen, context or off.")
    mode = Mode(word.lower())
    if mode is Mode.LISTEN and request.standing.mode is not mode:
        platform = request.services.platforms[request.place.platform]
        if not await platform.announce(replace(request.place, thread=""), ANNOUNCEMENT):
            raise RefusalError(
                "I listen only where I can tell the members so, and I could not post here. "
                "Add me to this channel and let me send messages, then try again."
            )
    await choices.for_channel(request, f"set the mode to {mode}", mode=mode)
    if mode is Mode.OFF:
        await request.services.erasure.clear_context(request.place)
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
ACTIONS: dict[str, Action] = {}
