"""Addresses as hosting providers print them."""

import pytest
import qdrant_client
from sqlalchemy import text

from adapters.cli.storage import database_of
from adapters.cli.wiring import build_index
from bot.settings import Settings
from memory.errors import SetupError


async def show(url, query, setting):
    async with database_of(Settings(CONFIDANT_DATABASE_URL=f"{url}?{query}")) as database:
        return (await database.fetch(text(f"SHOW {setting}")))[0][0]


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=disable&channel_binding=require",
        "sslmode=prefer&channel_binding=prefer&connect_timeout=10&gssencmode=disable",
        "target_session_attrs=read-write&keepalives=1&supa=base-pooler.x",
        "ssl=prefer&prepared_statement_cache_size=0",
    ],
)
async def test_a_database_url_may_have_libpqs_parameters(postgres, query):
    assert await show(postgres, f"{query}&application_name=my%20bot", "application_name") == "my bot"


async def test_a_database_urls_options_reach_the_server(postgres):
    assert await show(postgres, "options=-c%20lock_timeout%3D7s", "lock_timeout") == "7s"


@pytest.mark.parametrize("query", ["sslmode=verify-full&sslrootcert=system", "connect_timeout=soon"])
async def test_an_unverified_server_or_a_bad_parameter_is_refused(postgres, query):
    with pytest.raises(SetupError, match="CONFIDANT_DATABASE_URL"):
        await show(postgres, query, "port")


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://127.0.0.1", "https://127.0.0.1:443"),
        ("https://127.0.0.1:6333", "https://127.0.0.1:6333"),
        ("http://127.0.0.1", "http://127.0.0.1:6333"),
    ],
)
async def test_a_qdrant_url_with_no_port_gets_the_usual_one(url, address, monkeypatch):
    clients, real = [], qdrant_client.AsyncQdrantClient

    def noted(*arguments, **options):
        clients.append(real(*arguments, **options))
        return clients[0]

    monkeypatch.setattr(qdrant_client, "AsyncQdrantClient", noted)
    build_index(Settings(QDRANT_URL=url))  # Nothing connects until the index is opened.
    assert clients[0].http.client.host == address
    await clients[0].close()
