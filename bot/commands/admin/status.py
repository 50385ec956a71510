"""A space's whole set-up, on one page."""

from bot.commands.admin import limits
from bot.commands.admin.moderation import EVERYWHERE
from bot.commands.spec import CommandSpec
from bot.events import Reply
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted, one_line
from memory import moderation
from memory.records import Mode

MOST_PERSONAS = 8
NAMES_CHARACTERS = 300  # Of the channels in one mode.


async def status(services: Services, request: Request, _: str) -> Reply:
    set_up = await moderation.set_up_of(services.database, request.place.space_key)
    kinds = (
        ("turn", "message", ""),
        ("note", "note", ""),
        ("fact", "fact", ""),
        ("summary", "summary", "summaries"),
    )
    lines = [
        f"Kept from the channels here: {', '.join(counted(set_up.kept[kind], *noun) for kind, *noun in kinds)}"
    ]
    for mode in Mode:
        if names := [f"#{one.name} ({one.access})" for one in set_up.channels if one.mode is mode]:
            lines.append(
                f"Mode {mode}, {counted(len(names), 'channel')}: {one_line(', '.join(names), NAMES_CHARACTERS)}"
            )
    lines.append(f"Persona: {one_line(set_up.persona or 'the default', 100)}")
    personas = [
        f"Persona in #{one.name}: {one_line(one.persona, 60)}" for one in set_up.channels if one.persona
    ]
    lines += personas[:MOST_PERSONAS]
    if more := len(personas[MOST_PERSONAS:]):
        lines.append(f"{counted(more, 'more channel')} with a persona.")
    if request.place.platform == "discord":
        lines.append(f"Base role: {set_up.base_role or '@everyone'}")
    everywhere = "off" if request.state.local_only else "on"
    lines.append(f"Everywhere is {everywhere}. {EVERYWHERE[everywhere]}")
    return Reply("\n".join([*lines, *await limits.described(services, request)]))


COMMANDS = (CommandSpec("confidant status", "Admins: show how I am set up here.", status, admin=True),)
