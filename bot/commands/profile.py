"""A person's profile, and the history of their replaced facts."""

from collections import Counter
from collections.abc import Sequence

from bot.commands.spec import CommandSpec, handles
from bot.events import Item, Reply
from bot.learning.claims import claim_of
from bot.replies import actions, lists, previews
from bot.request import Request
from bot.services import Services
from bot.text.wording import one_line
from memory.recall import search
from memory.records import Fact, FactKind

TOPICS = 3
_LABELS = {FactKind.INSTRUCTION: "Instruction:", FactKind.PREFERENCE: "Preference:"}


def heading(request: Request, known: Sequence[Fact]) -> str:
    named = [claim_of(fact.text).value[0] for fact in known if fact.subject == "name"]
    topics = [topic for topic, _ in Counter(fact.topic for fact in known if fact.topic).most_common(TOPICS)]
    name = named[-1].title() if named else request.speaker
    return f"Name: {one_line(name, 80)}\nTop topics: {', '.join(topics) or 'none yet'}"


async def profile(services: Services, request: Request, _: str) -> Reply:
    known = await services.private_reader(request).facts()
    main = await search.profile(services.private_reader(request), request.event.at)
    items = [
        Item(_LABELS.get(fact.category, "About you:"), one_line(fact.text, lists.ITEM_CHARACTERS))
        for fact in main
    ]
    return Reply(heading(request, known), items=sorted(items, key=lambda item: item.label), memories=main)


async def history(services: Services, request: Request, page: object) -> Reply:
    replaced = await services.private_reader(request).replaced_facts()
    if not replaced:
        return Reply("None of your facts has been replaced.")
    number = page if isinstance(page, int) else 1
    return await previews.forgettable_page(
        services.database, request, "These were once true:", replaced, number, actions.HISTORY_PAGE.button
    )


COMMANDS = (
    CommandSpec("memory profile", "Show your name, instructions, main preferences and topics.", profile),
    CommandSpec("memory history", "Show the facts that newer ones replaced.", history),
)
BUTTONS = (handles(actions.HISTORY_PAGE, history),)
