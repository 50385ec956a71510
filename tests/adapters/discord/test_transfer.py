import asyncio
import json

import pytest
from aiohttp import web

from adapters.common.downloads import is_trusted
from adapters.discord import files
from tests.standins.discord import DiscordStandIn


async def importing(server, file):
    return await server.slash("ben", server.general, "memory import", file=file)


async def test_an_export_comes_in_private_files_and_can_be_imported(server):
    await server.slash("ana", server.general, "remember", "Lives in Tromsø")
    export = await server.slash("ana", server.general, "memory export")
    await server.until(lambda: len(export.files) == 2)
    assert export.private
    assert [len(message.get("uploads", ())) for message in export.messages] == [0, 1, 1]
    [facts] = (data for data in export.files.values() if "facts" in json.loads(data))
    await server.press("ben", await importing(server, server.attachment(facts.encode())), "Import")
    assert "Tromsø" in (await server.slash("ben", server.dm("ben"), "memory list")).text


async def test_a_refused_upload_is_owned_up_to(server):
    server.takes_uploads = False
    export = await server.slash("ana", server.general, "memory export")
    await server.until(lambda: export.text.count("would not take") == 2)
    assert export.private


@pytest.mark.parametrize("as_file", [False, True])
async def test_an_import_with_nothing_offers_a_form(server, as_file):
    offer = await server.slash("ana", server.general, "memory import")
    assert offer.callback["type"] == 5
    opened = await server.press("ana", offer, "Choose a file, or paste")
    assert [label["component"]["required"] for label in opened.modal["components"]] == [False, False]
    text = "- Likes tea\n- Has a cat"
    given = {"file": server.attachment(text.encode())} if as_file else {"text": text}
    preview = await server.submit("ana", opened, **given)
    assert "Import 2 facts" in preview.text
    assert preview.private


async def test_a_file_without_end_is_read_only_to_the_limit(server):
    async def endless(request):
        assert "Authorization" not in request.headers
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b"tea\n" * 65536)
            await asyncio.sleep(0)

    assert "too large" in (await importing(server, server.attachment(endless))).text


async def test_a_missing_or_stalled_file_is_refused(server, monkeypatch):
    monkeypatch.setattr(files, "DOWNLOAD_SECONDS", 0.2)
    missing = server.attachment(b"Likes tea")
    server.downloads.clear()
    for file in (missing, server.attachment(lambda request: asyncio.Event().wait())):
        assert "could not fetch" in (await importing(server, file)).text


async def test_no_file_is_fetched_from_another_server(server):
    async with DiscordStandIn() as other:
        foreign = other.attachment(b"Likes tea")

        async def redirect(request):
            raise web.HTTPFound(foreign["url"])

        for file in (foreign, server.attachment(redirect)):
            assert "could not fetch" in (await importing(server, file)).text
        assert not other.calls


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://cdn.discordapp.com/ephemeral-attachments/1/2/facts.json?ex=1", True),
        ("https://media.discordapp.net/attachments/1/2/facts.json", True),
        ("http://cdn.discordapp.com/a", False),
        ("https://cdn.discordapp.com:8443/a", False),
        ("https://cdn.discordapp.com.example/a", False),
        ("https://cdn.discordapp.com@other.example/a", False),
        ("https://[", False),
        ("", False),
    ],
)
def test_which_addresses_are_discords(address, expected):
    assert is_trusted(address, files.FILE_HOSTS, None) is expected
