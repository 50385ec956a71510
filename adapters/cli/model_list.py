"""Asks a server which models it has."""

import asyncio
from typing import Any

import openai

from adapters.cli import providers
from bot.llm import chat, errors
from bot.settings import Settings
from memory.errors import SetupError

SECONDS = 10


async def fetch(settings: Settings) -> list[str] | None:
    """Return the models' names in the server's order, or None if it gives no list.

    Raise SetupError if the server cannot be reached, or rejects the key.
    """
    provider = providers.at(settings.openai_base_url).name
    if provider == "Azure":  # It lists the models that could be deployed, but a call names a deployment.
        return None
    try:
        async with chat.connect(settings) as client, asyncio.timeout(SECONDS):
            options: Any = {"follow_redirects": False, "max_retries": 0}
            if provider == "Anthropic":
                # This route is its own API's: it takes no bearer token, and gives 20 a page unless told.
                headers = {"x-api-key": client.api_key, "anthropic-version": "2023-06-01"}
                options |= {"headers": headers | {"Authorization": openai.omit}, "params": {"limit": 1000}}
            body = await client.get("models", cast_to=object, options=options)
    except (TimeoutError, openai.APIConnectionError):
        raise SetupError("The server does not answer: check its address, and that it runs.") from None
    except openai.APIError as error:
        if errors.status_of(error) == 401:  # Not 403: a key may be allowed to chat, and not to list.
            raise SetupError("The server wants a key, or another key.") from None
        return None
    except ValueError:  # Not JSON.
        return None
    names = _names(body)
    return [name.removeprefix("models/") for name in names] if names and provider == "Gemini" else names


async def address_with_v1(settings: Settings) -> str | None:
    """Return the address with /v1 added, if it lacks that and the server lists models there."""
    address = (settings.openai_base_url or "").rstrip("/")
    if not address or address.endswith("/v1"):
        return None
    longer = f"{address}/v1"
    return None if await fetch(settings.model_copy(update={"openai_base_url": longer})) is None else longer


def _names(body: object) -> list[str] | None:
    if isinstance(body, dict) and "data" in body:
        body = body["data"] or []  # Ollama gives null when it has none.
    if not isinstance(body, list):
        return None
    ids = (entry.get("id") for entry in body if isinstance(entry, dict))
    return list(dict.fromkeys(name for name in ids if name and isinstance(name, str)))
