"""Taking words out of the bot's mouth: purging a channel, tracing an answer, and keeping outside facts out."""

from bot.commands import why
from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Reply
from bot.policy.admission import require_admin_of_channel, require_history
from bot.replies import actions, buttons, lists
from bot.replies.actions import CANCEL_BUTTON
from bot.request import Request
from bot.services import Services
from bot.text import counts
from bot.text.translation import N_, plural, tr
from memory.kinds import turns
from memory.lifecycle import exclusions
from memory.lifecycle.selections import Purge
from memory.records import ChannelKey

EVERYWHERE = {
    "on": N_(
        "Members' facts that they marked Everywhere, and their instructions, are used in the channels here."
    ),
    "off": N_(
        "The channels here use no facts from outside this server or workspace, and no member's instructions."
    ),
}


async def purge(services: Services, request: Request, words: str) -> Reply:
    if words:
        require_history(request)
    selection = Purge(request.place, words)
    ids = sorted(await selection.memory_ids(services.database))
    # A reading of the channel's history may yet bring more.
    if not (ids or await exclusions.is_reading(services.database, request.place.channel_key)):
        services.held_turns.erase(selection)
        if words:
            return Reply(tr("I keep nothing from this channel with all those words."))
        return Reply(tr("I keep nothing from this channel."))
    shown = await why.channel_reader(services.database, request).by_ids(ids[-lists.PAGE :])
    confirm = actions.PURGE.button(
        N_("Erase"), actions.Purge(request.place.channel_key, words), final=True, danger=True
    )
    return Reply(
        plural(
            "Erase {count} message, note or reply of this channel from my memory, with what I learned from that? "
            "It cannot be undone. The latest:",
            "Erase {count} messages, notes and replies of this channel from my memory, with what I learned from that? "
            "It cannot be undone. The latest:",
            len(ids),
        ),
        items=lists.as_items(request, shown),
        buttons=await buttons.offer(
            services.database, request, [confirm, CANCEL_BUTTON], holds_text=bool(words)
        ),
        memories=shown,
    )


async def _preview_purge(services: Services, request: Request, channel: ChannelKey) -> Reply:
    require_admin_of_channel(request, channel)
    return await purge(services, request, "")


async def _purge_confirmed(services: Services, request: Request, wanted: actions.Purge) -> Reply:
    require_admin_of_channel(request, wanted.channel)
    place = request.place
    what = "memories by their words" if wanted.words else "all memories"
    entry = choices.audit_entry(request, f"purged {what} in channel {place.name or place.channel}")
    erased = await services.erasure.erase(Purge(place, wanted.words), entry=entry)
    return Reply(
        tr("Erased {things}, and my replies that repeated them.", things=counts.memories(erased.memories))
    )


async def trace_latest(services: Services, request: Request, _: str) -> Reply:
    if not (latest := await turns.latest_reply_id(services.database, None, request.place)):
        return Reply(tr("I have no stored reply here."))
    return await why.for_admin(services.database, request, latest, 1)


async def everywhere(services: Services, request: Request, word: str) -> Reply:
    if not word:
        return Reply(tr(EVERYWHERE["off" if request.state.local_only else "on"]))
    if (word := word.lower()) not in EVERYWHERE:
        raise RefusalError(tr("Write /confidant everywhere on, or off."))
    await choices.for_space(services.database, request, f"turned everywhere {word}", local_only=word == "off")
    return Reply(tr(EVERYWHERE[word]))


COMMANDS = (
    CommandSpec(
        "confidant purge",
        N_("Admins: erase what I keep from this channel, or what has these words. Asks first."),
        purge,
        (Argument(N_("words"), N_("Words that it must have. None means all of it."), required=False),),
        admin=True,
    ),
    CommandSpec(
        "confidant why",
        N_("Admins: show what my latest reply in this channel drew on."),
        trace_latest,
        admin=True,
    ),
    CommandSpec(
        "confidant everywhere",
        N_("Admins: allow or keep out facts from outside this server, and members' instructions."),
        everywhere,
        (Argument(N_("setting"), N_("Whether they are used."), required=False, choices=tuple(EVERYWHERE)),),
        admin=True,
    ),
)
BUTTONS = (handles(actions.PREVIEW_PURGE, _preview_purge), handles(actions.PURGE, _purge_confirmed))
