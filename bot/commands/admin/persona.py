"""Who the bot is in a space or a channel, and who counts as a member there."""

from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec, handles
from bot.conversation.prompt import persona_for
from bot.errors import RefusalError
from bot.events import Reply
from bot.policy.admission import require_admin
from bot.replies import actions, buttons
from bot.replies.actions import UndoPersona
from bot.request import Request
from bot.services import Services
from bot.settings.access_lists import kind_named
from memory.store import personas, spaces
from memory.store.offers import OldText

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
    return await _set_persona(services, request, scope or "space", None if text.lower() in RESETS else text)


async def _set_persona(services: Services, request: Request, scope: str, text: str | None) -> Reply:
    in_channel = scope == "channel"
    before = await personas.own(services.database, request.place, of_channel=in_channel)
    choose = choices.for_channel if in_channel else choices.for_space
    await choose(services.database, request, "set the persona" if text else "reset the persona", persona=text)
    where = "this channel" if in_channel else "this server or workspace"
    now = f"The persona of {where} is now:\n{text}" if text else f"The persona of {where} is reset."
    if before == text:
        return Reply(now)
    undo = actions.UNDO_PERSONA.button("Undo", UndoPersona(scope, _key(request, scope), before), final=True)
    return Reply(
        f"{now}\nIt was:\n{before}" if before else f"{now}\nIt had none of its own before.",
        buttons=await buttons.offer_undo(services.database, request, undo, OldText(before or "")),
    )


async def _undo_persona(services: Services, request: Request, undo: UndoPersona) -> Reply:
    require_admin(request)
    if undo.key != _key(request, undo.scope):
        raise RefusalError("That button belongs to another place, so nothing changed.")
    return await _set_persona(services, request, undo.scope, undo.before)


def _key(request: Request, scope: str) -> str:
    return request.place.channel_key if scope == "channel" else request.place.space_key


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
BUTTONS = (handles(actions.UNDO_PERSONA, _undo_persona),)
