"""Asks the model's server how many tokens its context holds. Each kind of server has its own way to say."""

from typing import Any, NamedTuple

import openai

SECONDS = 8


class ContextSize(NamedTuple):
    tokens: int
    how_to_raise: str


async def ask(client: openai.AsyncOpenAI, model: str) -> ContextSize | None:
    """Return the size, or None if the server does not say. Ollama says only once the model is loaded."""
    client = client.with_options(timeout=SECONDS, max_retries=0)
    listed = _entry(await _get(client, "models"), "data", "id", model)
    if size := _size(listed, "max_model_len", "raise vLLM's --max-model-len"):
        return size
    if size := _size(listed, "context_length", "choose a model with a larger context"):
        return size
    # Ollama's and llama.cpp's own routes stand beside /v1.
    root = str(client.base_url).rstrip("/").removesuffix("/v1")
    loaded = _entry(await _get(client, f"{root}/api/ps"), "models", "name", model, f"{model}:latest")
    if size := _size(loaded, "context_length", "raise OLLAMA_CONTEXT_LENGTH where Ollama runs"):
        return size
    slot = (await _get(client, f"{root}/props")).get("default_generation_settings")
    return _size(slot, "n_ctx", "raise llama-server's --ctx-size")


async def _get(client: openai.AsyncOpenAI, url: str) -> dict[str, Any]:
    """Return a route's JSON object, or an empty one if the server has no such route."""
    try:
        body = await client.get(url, cast_to=object, options={"follow_redirects": False})
    except (openai.APIError, ValueError):  # It is another kind of server.
        return {}
    return body if isinstance(body, dict) else {}


def _entry(body: dict[str, Any], listing: str, key: str, *names: str) -> object:
    """Return the entry of `body[listing]` whose `key` is one of `names`, or None."""
    entries = body.get(listing)
    if not isinstance(entries, list):
        return None
    return next((entry for entry in entries if isinstance(entry, dict) and entry.get(key) in names), None)


def _size(entry: object, key: str, how_to_raise: str) -> ContextSize | None:
    tokens = entry.get(key) if isinstance(entry, dict) else None
    return ContextSize(tokens, how_to_raise) if isinstance(tokens, int) and tokens > 0 else None
