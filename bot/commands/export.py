"""Exporting a person's memory."""

import asyncio

from bot.commands.spec import CommandSpec, handles
from bot.events import Reply
from bot.replies import actions
from bot.request import Request
from bot.services import Services
from bot.text import counts
from bot.text.translation import N_, tr
from bot.transfer import exporting
from memory.lifecycle import tables
from memory.records import Fact, Note


async def export(services: Services, request: Request, _: object) -> Reply:
    with services.transfers.one_at_a_time(request.person.key, "export"):
        found = await tables.export_of(services.database, request.person)
        files = await asyncio.to_thread(exporting.as_files, found, remembering=request.remembering)
    held = found.memories
    facts, notes = (sum(isinstance(memory, kind) for memory in held) for kind in (Fact, Note))
    text = tr(
        "Here is what I have about you: {facts} and {messages}. /memory import takes the facts file.",
        facts=", ".join([counts.facts(facts), *([counts.notes(notes)] if notes else [])]),
        messages=counts.messages(len(held) - facts - notes),
    )
    return Reply(text, files=files)


COMMANDS = (CommandSpec("memory export", N_("Get all that I have about you, as JSON files."), export),)
BUTTONS = (handles(actions.EXPORT, export),)
