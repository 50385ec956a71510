"""Exporting a person's memory, and importing facts."""

import asyncio
import re
from dataclasses import replace
from typing import Any

from bot.commands.forget import CANCEL
from bot.commands.remember import SAVED_IMPORTANCE
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import DownloadError, Form, Item, Reply
from bot.learning.claims import claim_of
from bot.policy import consent
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from bot.text.wording import counted, one_line
from bot.transfer import exporting, importing
from bot.transfer.importing import Imported
from memory.records import Fact, FactKind, Place, Reach
from memory.store import facts, jobs, memories
from memory.store.database import Sql
from memory.words import fold

INDEXED_AT_ONCE = 100
_FILE_NAME = re.compile(r"\S+\.(?:json|txt|md|csv)", re.IGNORECASE)


async def export(request: Request, _: object) -> Reply:
    person = request.person
    held = await memories.held_about(request.database, person)
    about = {"platform": person.platform, "id": person.id, "remembering": request.remembering}
    count = sum(isinstance(memory, Fact) for memory in held)
    return Reply(
        f"Here is what I have about you: {counted(count, 'fact')} and {counted(len(held) - count, 'message')}. "
        "/memory import takes the facts file.",
        files=await asyncio.to_thread(exporting.as_files, held, about),
    )


async def start_import(request: Request, pasted: str) -> Reply:
    request.require_remembering()
    if not (request.event.attachments or pasted) or (
        not request.event.attachments and _FILE_NAME.fullmatch(pasted)
    ):
        opener = await buttons.offer(
            request, [Choice("Choose a file, or paste", "import form", opens_form=True)]
        )
        return replace(await _form(request, None), buttons=opener)
    data = await _download(request) if request.event.attachments else pasted.encode()
    offered = await asyncio.to_thread(importing.read, data)
    if not offered:
        raise RefusalError("I found no facts in that. Give one on each line.")
    if not (new := await _unknown(request.database, request, offered)):
        return Reply("I already have all of that, so there is nothing to import.")
    choices = [Choice("Import", "import", [fact.model_dump(mode="json") for fact in new], final=True), CANCEL]
    known = f" I already have the other {len(offered) - len(new):,}." if len(new) < len(offered) else ""
    more = f" Here are the first {lists.PAGE}." if len(new) > lists.PAGE else ""
    return Reply(
        f"Import {counted(len(new), 'fact')}, to be used only in DMs?{known}{more}",
        items=[
            Item(f"{n}.", one_line(fact.text, lists.ITEM_CHARACTERS))
            for n, fact in enumerate(new[: lists.PAGE], 1)
        ],
        buttons=await buttons.offer(request, choices, holds_text=True),
    )


async def _form(request: Request, _: None) -> Reply:
    form = Form(
        id=await buttons.form_id(request, "import sent"),
        title="Import facts",
        label="Or paste a list, one fact on each line",
        takes_file=True,
    )
    return Reply("Give /memory import a facts file, or a list with one fact on each line.", form=form)


async def _form_sent(request: Request, _: None) -> Reply:
    return await start_import(request, request.typed)


async def _download(request: Request) -> bytes:
    file, *others = request.event.attachments
    if others:
        raise RefusalError("An import takes one file at a time. Send each by itself.")
    try:
        data = b"" if file.size > importing.MAX_BYTES else await file.read(importing.MAX_BYTES + 1)
    except DownloadError:
        raise RefusalError("I could not fetch that file. Please send it again.") from None
    if max(file.size, len(data)) > importing.MAX_BYTES:
        raise RefusalError(
            f"That file is too large: an import takes at most {importing.MAX_BYTES >> 20} MB. Split it."
        )
    return data


async def _unknown(sql: Sql, request: Request, offered: list[Imported]) -> list[Imported]:
    known = await facts.current(sql, request.person.key)
    seen = {_gist(fact.text) for fact in known}
    new = list({_gist(fact.text): fact for fact in offered if _gist(fact.text) not in seen}.values())
    if len(known) + len(new) > facts.MAX_PER_PERSON:
        raise RefusalError(
            f"That would make {len(known) + len(new):,} facts, and I keep at most {facts.MAX_PER_PERSON:,} "
            "for each person. Import fewer, or use /forget to make room."
        )
    return new


def _gist(text: str) -> str:
    return " ".join(fold(text).split()).rstrip(".")


async def _store(request: Request, offered: list[dict[str, Any]]) -> Reply:
    request.require_remembering()
    place, now = Place.direct(request.person), request.event.at
    async with request.database.write(bulk=True) as transaction:
        new = [
            Fact(
                text=fact.text,
                at=min(fact.at or now, now),
                owner=request.person.key,
                speaker=request.speaker,
                space=place.space_key,
                channel=place.channel_key,
                conversation=place.conversation_key,
                access=place.access,
                era=0,
                reach=Reach.DIRECT,
                category=fact.kind or FactKind.PREFERENCE,
                topic=fact.topic,
                subject=claim_of(fact.text).subject,
                importance=SAVED_IMPORTANCE if fact.importance is None else fact.importance,
            )
            for fact in await _unknown(transaction, request, [Imported(**fields) for fields in offered])
        ]
        ids = await facts.add_many(transaction, request.person.key, new)
    await request.services.worker.run_now(jobs.INDEX, ids[:INDEXED_AT_ONCE])
    reply = Reply(f"Imported {counted(len(ids), 'fact')}, for use only in DMs. /memory list can change that.")
    return await consent.with_notice(request, reply)


COMMANDS = (
    CommandSpec("memory export", "Get all that I have about you, as JSON files.", export),
    CommandSpec(
        "memory import",
        "Bring in facts from an export, or from a plain list. Asks first.",
        start_import,
        (Argument("text", "A list of facts, if you give no file.", required=False),),
        rate_limited=True,
        stores=True,
        takes_file=True,
    ),
)
ACTIONS: dict[str, Action] = {
    "export": export,
    "import form": _form,
    "import sent": _form_sent,
    "import": _store,
}
