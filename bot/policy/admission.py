"""Who may use the bot, and how much. Nothing here stands between a person and /forget, pause or export."""

from bot.policy import budget
from bot.policy.queues import BUSY, Line
from bot.request import Request
from bot.settings import access_lists
from bot.settings.access_lists import Entries

NOT_ALLOWED = (
    "An admin has not allowed me to answer you here. /forget, /memory pause and /memory export still work."
)


async def refusal(request: Request) -> str | None:
    """For a request that would cost something. It is counted against the rate limit."""
    if not await is_allowed(request):
        return NOT_ALLOWED
    return await request.services.shared.rate_refusal(request.person)


async def refusal_to_answer(request: Request, line: Line) -> str | None:
    services = request.services
    if services.model and (over_budget := await budget.refusal(services, request.payer)):
        return over_budget
    return BUSY if services.lines.is_full(line, services.settings.max_pending) else None


async def is_allowed(request: Request) -> bool:
    """The host's lists hold everywhere, and a space's admins can narrow them."""
    settings, chosen = request.services.settings, request.standing
    for allow, block in (
        (settings.allow, settings.block),
        (access_lists.parse(chosen.allow), access_lists.parse(chosen.block)),
    ):
        if (block and await _matches(request, block, blocking=True)) or (
            allow and not await _matches(request, allow)
        ):
            return False
    return True


async def _matches(request: Request, entries: Entries, *, blocking: bool = False) -> bool:
    place = request.place
    names = {f"person:{request.person.id}", *(f"role:{role}" for role in request.event.roles)}
    if not place.is_direct:
        channels = (f"channel:{channel}" for channel in (place.channel, place.thread, place.parent))
        return not entries.isdisjoint({*names, f"space:{place.space}", *channels})
    if not entries.isdisjoint(names):
        return True
    # A DM is in no server, so it goes by membership. Blocking a server does not block its members.
    spaces, roles = (
        set() if blocking else access_lists.ids_of("space", entries),
        access_lists.ids_of("role", entries),
    )
    platform = request.services.platforms.get(place.platform)
    if not (platform and (spaces or roles)):
        return False
    belongs = await platform.belongs(request.person, spaces, roles)
    return blocking if belongs is None else belongs  # Doubt lets nobody in.
