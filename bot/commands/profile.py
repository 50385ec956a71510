"""What the bot works from, and what it used to."""

from collections import Counter
from collections.abc import Sequence

from bot.commands.forget import forgettable_page
from bot.commands.spec import Action, CommandSpec
from bot.events import Item, Reply
from bot.learning.claims import claim_of
from bot.replies import lists
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import one_line
from memory.records import Fact, FactKind
from memory.store import facts

TOPICS = 3
_LABELS = {FactKind.INSTRUCTION: "Instruction:", FactKind.PREFERENCE: "Preference:"}


def heading(request: Request, known: Sequence[Fact]) -> str:
    named = [claim_of(fact.text).value[0] for fact in known if fact.subject == "name"]
    topics = [topic for topic, _ in Counter(fact.topic for fact in known if fact.topic).most_common(TOPICS)]
    name = named[-1].title() if named else request.speaker
    return f"Name: {one_line(name, 80)}\nTop topics: {', '.join(topics) or 'none yet'}"


async def profile(request: Request, _: str) -> Reply:
    known = await facts.current(request.database, request.person.key)
    main = await request.services.recall.profile(request.private_audience, request.event.at)
    items = [
        Item(_LABELS.get(fact.category, "About you:"), one_line(fact.text, lists.ITEM_CHARACTERS))
        for fact in main
    ]
    return Reply(heading(request, known), items=sorted(items, key=lambda item: item.label), memories=main)


async def history(request: Request, page: object) -> Reply:
    replaced = await facts.replaced(request.database, request.person.key)
    if not replaced:
        return Reply("None of your facts has been replaced.")
    number = page if isinstance(page, int) else 1
    return await forgettable_page(
        request, "These were once true:", replaced, number, lambda label, to: Choice(label, "history", to)
    )


COMMANDS = (
    CommandSpec("memory profile", "Show your name, instructions, main preferences and topics.", profile),
    CommandSpec("memory history", "Show the facts that newer ones replaced.", history),
)
ACTIONS: dict[str, Action] = {"history": history}
