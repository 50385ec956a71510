"""A person's profile, and the history of their replaced facts."""

from bot.commands import remember
from bot.commands.spec import CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Item, Reply
from bot.learning import topics
from bot.learning.claims import claim_of
from bot.replies import actions, lists, previews
from bot.request import Request
from bot.services import Services
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.kinds.facts import FactLimitError
from memory.recall.profile import main_facts
from memory.recall.reader import Reader
from memory.records import FactKind

TOPICS = 3
_LABELS = {FactKind.INSTRUCTION: N_("Instruction:"), FactKind.PREFERENCE: N_("Preference:")}
_OTHER_LABEL = N_("About you:")


async def heading(request: Request, reader: Reader) -> str:
    named, main = await reader.facts_about("name"), await reader.top_topics(TOPICS)
    name = claim_of(named[0].text).value[0].title() if named else request.speaker
    shown = ", ".join(map(topics.shown, main)) or tr("none yet")
    return tr("Name: {name}\nTop topics: {topics}", name=one_line(name, 80), topics=shown)


async def profile(services: Services, request: Request, _: str) -> Reply:
    reader = services.private_reader(request)
    main = await main_facts(reader, request.event.at)
    items = [
        Item(tr(_LABELS.get(fact.category, _OTHER_LABEL)), lists.shown_text(fact))
        for fact in main[: lists.PAGE]
    ]
    return Reply(
        await heading(request, reader), items=sorted(items, key=lambda item: item.label), memories=main
    )


async def history(services: Services, request: Request, page: object) -> Reply:
    replaced = await services.private_reader(request).replaced_facts()
    if not replaced:
        return Reply(tr("None of your facts has been replaced."))
    number = page if isinstance(page, int) else 1
    return await previews.forgettable_page(
        services.database,
        request,
        tr("These were once true:"),
        replaced,
        number,
        actions.HISTORY_PAGE.button,
        restorable=True,
    )


async def _restore(services: Services, request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(services.private_reader(request), fact_id)
    try:
        restored = await services.facts.restore(fact)
    except FactLimitError:
        raise remember.no_room() from None
    if not restored:
        raise RefusalError(tr(remember.GONE))
    return await remember.confirmation(services.database, request, restored, N_("True again: {text}"))


COMMANDS = (
    CommandSpec("memory profile", N_("Show your name, instructions, main preferences and topics."), profile),
    CommandSpec("memory history", N_("Show the facts that newer ones replaced, and restore one."), history),
)
BUTTONS = (handles(actions.HISTORY_PAGE, history), handles(actions.RESTORE, _restore))
