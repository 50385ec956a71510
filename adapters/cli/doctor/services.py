"""Checks of the platforms and the models. A platform's library is loaded only if that platform is used."""

from collections.abc import Awaitable, Callable

from pydantic import SecretStr
from rapidfuzz import process

from adapters.cli import invocation, model_list
from adapters.cli.doctor.check import NotCheckedError
from bot.llm import chat
from bot.llm.completion import Completion
from bot.llm.embeddings import RemoteEmbedder
from bot.llm.errors import ModelError
from bot.settings import Settings
from memory.errors import SetupError
from memory.index.embedder import DEFAULT_MODEL, LocalEmbedder

NOT_SET_UP = "Not set up."
GREETING = [{"role": "user", "content": "Reply with the one word: ready"}]


async def discord_token(settings: Settings) -> str:
    token = _required(settings.discord_token)
    from adapters.discord import diagnosis

    return f"Accepted, for {(await diagnosis.application(token, settings.discord_api_url)).name}."


async def discord_intent(settings: Settings) -> str:
    from adapters.discord import diagnosis

    application = await diagnosis.application(_required(settings.discord_token), settings.discord_api_url)
    if not application.reads_messages:
        raise SetupError(diagnosis.INTENT_IS_OFF)
    return "Message Content is on."


async def slack_bot_token(settings: Settings) -> str:
    token = _slack_token("SLACK_BOT_TOKEN", settings.slack_bot_token, settings.slack_app_token)
    from adapters.slack import diagnosis

    return f"Accepted, for {(await diagnosis.installation(token, settings.slack_api_url)).workspace}."


async def slack_scopes(settings: Settings) -> str:
    from adapters.slack import diagnosis

    installation = await diagnosis.installation(_required(settings.slack_bot_token), settings.slack_api_url)
    if installation.scopes is None:
        raise NotCheckedError("Slack's answer did not list them.")
    if installation.scope_problem:
        raise SetupError(installation.scope_problem)
    return "All are granted."


async def slack_app_token(settings: Settings) -> str:
    token = _slack_token("SLACK_APP_TOKEN", settings.slack_app_token, settings.slack_bot_token)
    from adapters.slack import diagnosis

    await diagnosis.check_app_token(token, settings.slack_api_url)
    return "Accepted for Socket Mode."


async def reply_model(settings: Settings) -> str:
    if not settings.model:
        raise NotCheckedError(
            f"Not set up, so the bot answers with what it remembers. `{invocation.command()} setup` adds one."
        )
    return await _test_model(settings, "CONFIDANT_MODEL", settings.model, lambda chat: chat.answer(GREETING))


async def learning_model(settings: Settings) -> str:
    if not (name := settings.learning_model):
        raise NotCheckedError("The same as the model." if settings.model else NOT_SET_UP)
    return await _test_model(settings, "CONFIDANT_LEARNING_MODEL", name, lambda chat: chat.complete(GREETING))


async def embedder(settings: Settings) -> str:
    if settings.embedding_url:
        async with RemoteEmbedder.connect(settings) as remote:
            return f"{remote.name} gives {remote.dimensions} dimensions."
    local = LocalEmbedder(settings.embedding_model or DEFAULT_MODEL, settings.cache_dir)
    return f"{local.name} gives {len(await local.embed_query('hello'))} dimensions."


async def _test_model(
    settings: Settings, setting: str, name: str, call: Callable[[chat.ChatModel], Awaitable[Completion]]
) -> str:
    """Return that the model answers, or raise SetupError with the fix."""
    fix = f"check {setting}, OPENAI_BASE_URL and OPENAI_API_KEY"
    async with chat.connect(settings) as client:
        try:
            completion = await call(chat.ChatModel(client, name, settings))
        except ModelError as error:
            fix = await _likely_fix(settings, setting, name) or fix
            raise SetupError(f"No answer from {name} ({error}): {fix}.") from None
    if not completion.text:
        raise SetupError(f"The answer from {name} was empty: {fix}.")
    return f"{name} answers."


async def _likely_fix(settings: Settings, setting: str, name: str) -> str | None:
    """Return the fix that the server's list of models points to, if any."""
    try:
        names = await model_list.fetch(settings)
        if names is None and await model_list.address_with_v1(settings):
            return "add /v1 to OPENAI_BASE_URL"
    except SetupError:  # The failed call has said as much.
        return None
    if not names or name in names or f"{name}:latest" in names:
        return None
    nearest = [match[0] for match in process.extract(name, names, processor=str.lower, limit=3)]
    return f"set {setting} to a model that the server lists, such as {' or '.join(nearest)}"


def _required(token: SecretStr | None) -> str:
    """Return the token, or skip the check if there is none."""
    if not token:
        raise NotCheckedError(NOT_SET_UP)
    return token.get_secret_value().strip()


def _slack_token(name: str, token: SecretStr | None, other: SecretStr | None) -> str:
    """Return one of Slack's two tokens, failing if only the other is set."""
    if other and not token:
        from adapters.slack.auth import FIXES

        raise SetupError(f"Slack needs {name} too: {FIXES[name]}.")
    return _required(token)
