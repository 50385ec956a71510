"""Who the bot is in a space or a channel, and who counts as a member there."""

from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec
from bot.conversation.prompt import persona_for
from bot.errors import RefusalError
from bot.events import Reply
from bot.request import Request
from bot.services import Services
from bot.settings.access_lists import kind_named
from memory.store import spaces

MAX_CHARACTERS = 2000
RESETS = ("reset", "default", "clear", "none", "off")


async def persona(services: Services, request: Request, line: str) -> Reply:
    first, rest = [*line.split(maxsplit=1), "", ""][:2]
    scope, text = (kind_named(first), rest) if kind_named(first) in ("space", "channel") else ("space", line)
    if not text:
        return Reply(f"My persona here:\n{persona_for(services.settings, request)}")
    if len(text) > MAX_CHARACTERS:
        raise RefusalError(
            f"A persona can have at most {MAX_CHARACTERS:,} characters, and that has {len(text):,}."
        )
    reset = text.lower() in RESETS
    choose = choices.for_channel if scope == "channel" else choices.for_space
    await choose(
        services.database,
        request,
        "reset the persona" if reset else "set the persona",
        persona=None if reset else text,
    )
    where = "this channel" if scope == "channel" else "this server or workspace"
    return Reply(f"The persona of {where} is reset." if reset else f"The persona of {where} is now:\n{text}")


async def role(services: Services, request: Request, mention: str) -> Reply:
    if request.place.platform != "discord":
        raise RefusalError("Only Discord has a base role. Here, every full member counts as a member.")
    if not mention:
        return Reply(
            f"The base role is {await spaces.base_role(services.database, request.place.space_key) or '@everyone'}."
        )
    role_id = choices.id_in(mention)
    if role_id.lower() in ("everyone", request.place.space, *RESETS):
        await choices.for_space(services.database, request, "reset the base role", base_role=None)
        return Reply("The base role is @everyone again.")
    if not role_id.isdecimal():
        raise RefusalError("Pick the role from Discord's list, or give its id.")
    await choices.for_space(services.database, request, f"set the base role to {role_id}", base_role=role_id)
    return Reply(
        "People with that role are now the members. A channel that others can read counts as external."
    )


COMMANDS = (
    CommandSpec(
        "confidant persona",
        'Admins: show or set who I am in this server or channel. "reset" undoes it.',
        persona,
        (
            Argument("scope", "Where it applies.", required=False, choices=("space", "channel")),
            Argument("text", 'Who I am, or "reset".', required=False),
        ),
        admin=True,
    ),
    CommandSpec(
        "confidant role",
        "Admins, on Discord: name the role that every verified member has.",
        role,
        (Argument("role", "The base role.", required=False, names="role"),),
        admin=True,
    ),
)
