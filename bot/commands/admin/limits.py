"""What a space spends, and the limits that its admins add to the host's."""

import re
from datetime import date

from bot.commands.admin import choices
from bot.commands.spec import Argument, CommandSpec
from bot.errors import RefusalError
from bot.events import Item, Reply
from bot.policy import rate_limit
from bot.request import Request
from bot.services import Services
from bot.settings import access_lists
from bot.text import counts, translation, wording
from bot.text.translation import ENGLISH, N_, speaking, tr
from memory.store import usage

DAYS_SHOWN = 7
MOST_ENTRIES = 100
HOW = N_(
    "Change a daily budget with /confidant limits person 50000 (or space, or off), and a list with "
    "/confidant limits allow, block or clear, and then a mention or an entry such as role:123."
)
_BUDGET_SET = {
    "person": N_("The daily person budget here is now {budget}. The host's own budgets still apply."),
    "space": N_("The daily space budget here is now {budget}. The host's own budgets still apply."),
}
_AMOUNT = re.compile(
    r"(?P<whole>\d{1,12}|\d{1,3}(?:[,. _']\d{3}){1,3})|(?P<number>\d{1,6}(?:\.\d{1,2})?) ?(?P<unit>[km])"
)
_KINDS_BY_MENTION = (
    ("<@&", "role"),
    ("<!subteam", "role"),
    ("<@", "person"),
    ("@", "person"),
    ("<#", "channel"),
    ("#", "channel"),
)


async def show_usage(services: Services, request: Request, _: str) -> Reply:
    days = await usage.by_day(services.database, request.place.space_key)
    today = sum(tokens for day, tokens, _ in days if day == services.budget.today.isoformat())
    total = sum(tokens for _, tokens, _ in days)
    return Reply(
        tr(
            "Tokens used here, learning included: {today} today, and {total} in the last {days} days.",
            today=translation.number(today),
            total=translation.number(total),
            days=usage.KEPT.days,
        ),
        items=[
            Item(wording.day(date.fromisoformat(day)), counts.tokens(tokens), counts.people(people))
            for day, tokens, people in days[:DAYS_SHOWN]
        ],
    )


async def limits(services: Services, request: Request, line: str) -> Reply:
    if not line:
        return Reply("\n".join([*await described(services, request), tr(HOW)]))
    what, value = [*line.split(maxsplit=1), ""][:2]
    if value and what.lower() in ("allow", "block", "clear"):
        return await _change_list(services, request, what.lower(), value)
    if value and (kind := access_lists.kind_named(what)) in _BUDGET_SET:
        tokens = _tokens(value)
        with speaking(ENGLISH):
            change = f"set the {kind} budget to {_budget(tokens)}"
        await choices.for_space(services.database, request, change, **{f"{kind}_budget": tokens})
        return Reply(tr(_BUDGET_SET[kind], budget=_budget(tokens)))
    raise RefusalError(tr(HOW))


def _budget(*budgets: int | None) -> str:
    """Return the lowest of these budgets, in words."""
    lowest = min((budget for budget in budgets if budget is not None), default=None)
    return tr("none") if lowest is None else counts.tokens(lowest)


def _tokens(text: str) -> int | None:
    if text.lower() in ("off", "none", "reset"):
        return None
    if not (amount := _AMOUNT.fullmatch(text.lower().removesuffix("tokens").strip())):
        raise RefusalError(tr("Give a number of tokens, such as 50000 or 50k, or off."))
    if amount["whole"]:
        return int(re.sub(r"\D", "", amount["whole"]))
    return round(float(amount["number"]) * (1000 if amount["unit"] == "k" else 1_000_000))


async def _change_list(services: Services, request: Request, verb: str, value: str) -> Reply:
    allow, block = access_lists.parse(request.state.allow), access_lists.parse(request.state.block)
    if verb != "clear" and value.lower().lstrip("@<!").rstrip(">") in (
        "everyone",
        "all",
        tr("everyone").lower(),
    ):
        if verb == "block":
            raise RefusalError(
                tr("To keep everyone else out, allow only yourself: /confidant limits allow @you.")
            )
        await choices.for_space(services.database, request, "allowed everyone", allow="")
        return Reply(_lists("", request.state.block))
    named = allow | block if (verb, value.lower()) == ("clear", "all") else _entries(value)
    allow = allow | named if verb == "allow" else allow - named
    block = block | named if verb == "block" else block - named
    if len(allow | block) > MOST_ENTRIES:
        raise RefusalError(
            tr("The lists can have at most {most} entries. Use a role for a large group.", most=MOST_ENTRIES)
        )
    lists = {"allow": " ".join(sorted(allow)), "block": " ".join(sorted(block))}
    await choices.for_space(services.database, request, f"{verb}ed {' '.join(sorted(named))}", **lists)
    if verb == "block":
        await services.tracer.trace_now(access_lists.ids_of("person", named))
    return Reply(_lists(**lists))


def _entries(value: str) -> access_lists.Entries:
    words = re.findall(r"<[^<>]{0,200}>|[^\s,]+", value)
    if len(words) == 2 and (kind := access_lists.kind_named(words[0])):
        return frozenset([f"{kind}:{choices.id_in(words[1])}"])
    entries: set[str] = set()
    for word in words:
        kind = next((kind for start, kind in _KINDS_BY_MENTION if word.startswith(start)), None)
        try:
            entries |= {f"{kind}:{choices.id_in(word)}"} if kind else access_lists.parse(word)
        except ValueError:
            raise RefusalError(tr(HOW)) from None
    return frozenset(entries)


def _lists(allow: str, block: str) -> str:
    return tr(
        "Allowed: {allow}\nBlocked: {block}", allow=allow or tr("everyone"), block=block or tr("nobody")
    )


async def described(services: Services, request: Request) -> list[str]:
    settings = services.settings
    here = await usage.on_day(services.database, services.budget.today, request.place.space_key, None)
    return [
        tr(
            "Daily budget for each person: {budget}",
            budget=_budget(settings.person_budget_on(request.place.platform), here.person_budget),
        ),
        tr("Daily budget for this space: {budget}", budget=_budget(settings.space_budget, here.space_budget)),
        tr("Rate limit: {rate}", rate=rate_limit.described(settings.rate_limit)),
        _lists(request.state.allow, request.state.block),
    ]


COMMANDS = (
    CommandSpec("confidant usage", N_("Admins: show the tokens used here."), show_usage, admin=True),
    CommandSpec(
        "confidant limits",
        N_("Admins: show or change the daily budgets, and who is allowed or blocked."),
        limits,
        (
            Argument(
                N_("what"),
                N_("What to change."),
                required=False,
                choices=("person", "space", "allow", "block", "clear"),
            ),
            Argument(
                N_("value"),
                N_('A number of tokens or "off", or whom to allow, block or clear.'),
                required=False,
            ),
        ),
        admin=True,
    ),
)
