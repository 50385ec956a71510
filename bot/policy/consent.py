"""The notice that a person gets on first contact."""

import time
from dataclasses import replace
from urllib.parse import urlsplit

from bot.events import Reply
from bot.replies import buttons
from bot.replies.buttons import Choice
from bot.request import Request
from bot.settings import Settings
from memory.store import people


def notice(request: Request) -> str:
    if not request.remembering:
        kept = "I keep nothing from you until you run /memory resume."
    else:
        kept = "I keep what you say to me, and facts about you, and use them only where they could be heard."
    return f"{kept} {_who_sees_it(request.services.settings)} /memory pause stops me, and /forget erases."


def _who_sees_it(settings: Settings) -> str:
    addresses = (
        [settings.openai_base_url or "https://api.openai.com"]
        if settings.model or settings.learning_model
        else []
    )
    hosts = {str(urlsplit(address).hostname) for address in (*addresses, settings.embedding_url) if address}
    if not hosts:
        return "No model provider sees it."
    return f"The model provider at {' and '.join(sorted(hosts))} sees it."


async def with_notice(request: Request, reply: Reply, *, can_whisper: bool = True) -> Reply:
    if request.standing.told or reply.form:  # A form takes the place of the rest of a reply.
        return reply
    async with request.database.write() as transaction:
        # Several first messages can be on their way at once.
        if (person := await people.find(transaction, request.person.key)) and person.told_at:
            return reply
        await people.update(transaction, request.person.key, told_at=time.time())
    if can_whisper:
        return replace(reply, notices=[*reply.notices, notice(request)])
    opener = await buttons.offer(request, [Choice("What I keep about you", "notice")])
    return replace(reply, buttons=[*reply.buttons, *opener])
