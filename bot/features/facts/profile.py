"""A person's profile, and the history of their replaced facts."""

from bot.errors import RefusalError
from bot.events import Item, Reply
from bot.features.facts import saving
from bot.features.facts.parts import Parts
from bot.learning import topics
from bot.replies import buttons, lists
from bot.replies.buttons import NUMBER, Action
from bot.request import Request
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.kinds.facts import FactLimitError
from memory.recall.profile import main_facts
from memory.recall.reader import Reader
from memory.records import FactKind

TOPICS = 3
HISTORY_PAGE_SIZE = 8  # Each has two buttons, and a reply at most 20.
_LABELS = {FactKind.INSTRUCTION: N_("Instruction:"), FactKind.PREFERENCE: N_("Preference:")}
_OTHER_LABEL = N_("About you:")


HISTORY_PAGE = Action("history", NUMBER)
RESTORE = Action("restore", NUMBER)


async def heading(request: Request, reader: Reader) -> str:
    shown = ", ".join(map(topics.shown, await reader.top_topics(TOPICS))) or tr("none yet")
    return tr("Name: {name}\nTop topics: {topics}", name=one_line(request.speaker, 80), topics=shown)


async def profile(parts: Parts, request: Request, _: str) -> Reply:
    reader = request.reader
    main = await main_facts(reader, request.event.at)
    items = [
        Item(tr(_LABELS.get(fact.category, _OTHER_LABEL)), lists.shown_text(fact))
        for fact in main[: lists.PAGE]
    ]
    return Reply(
        await heading(request, reader), items=sorted(items, key=lambda item: item.label), memories=main
    )


async def history(parts: Parts, request: Request, page: object) -> Reply:
    replaced = await request.reader.replaced_facts()
    if not replaced:
        return Reply(tr("None of your facts has been replaced."))
    shown, page, beside = lists.paged(replaced, page if isinstance(page, int) else 1, HISTORY_PAGE_SIZE)
    first = (page - 1) * HISTORY_PAGE_SIZE + 1
    choices = lists.forget_buttons(request, shown, first)
    choices += [
        RESTORE.button(N_("Restore {number}"), fact.id, number=n) for n, fact in enumerate(shown, first)
    ]
    choices += [HISTORY_PAGE.button(label, to) for label, to in beside]
    return Reply(
        tr("These were once true:"),
        items=lists.as_items(request, shown, first),
        buttons=await buttons.offer(request, choices),
        memories=replaced,
    )


async def restore(parts: Parts, request: Request, fact_id: int) -> Reply:
    fact = await saving.own_fact(request, fact_id)
    try:
        restored = await parts.facts.restore(fact)
    except FactLimitError:
        raise saving.no_room() from None
    if not restored:
        raise RefusalError(tr(saving.GONE))
    return await saving.confirmation(request, restored, N_("True again: {text}"))
