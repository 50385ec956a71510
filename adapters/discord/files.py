"""Files that people send, fetched from Discord's own hosts and nowhere else."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

import aiohttp
import discord
from yarl import URL

from adapters.discord.api import CALL_FAILURES, describe
from bot.events import Attachment, DownloadError

log = logging.getLogger(__name__)

CDN_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")
DOWNLOAD_SECONDS = 30


def attachments_of(data: Mapping[str, Any], api_url: str | None) -> list[Attachment]:
    """The files given to a command or a form."""
    files = (data.get("resolved") or {}).get("attachments") or {}
    return [
        Attachment(
            file["filename"],
            file["size"],
            file.get("content_type") or "",
            partial(_download, file["url"], api_url),
        )
        for file in files.values()
    ]


def attached_to(message: discord.Message, api_url: str | None) -> list[Attachment]:
    return [
        Attachment(file.filename, file.size, file.content_type or "", partial(_download, file.url, api_url))
        for file in message.attachments
    ]


def is_discords(address: str, api_url: str | None) -> bool:
    allowed = {("https", host, 443) for host in CDN_HOSTS}
    try:
        if api_url:
            allowed.add(_origin(api_url))
        return _origin(address) in allowed
    except ValueError:
        return False


def _origin(address: str) -> tuple[str, str, int]:
    url = URL(address)
    return url.scheme, url.raw_host or "", url.port or 0


async def _download(address: str, api_url: str | None, limit: int) -> bytes:
    if not is_discords(address, api_url):
        raise _failure("its address is not Discord's")
    data = bytearray()
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS)) as session,
            session.get(address, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise _failure(f"HTTP {response.status}")
            while len(data) < limit and (chunk := await response.content.read(limit - len(data))):
                data += chunk
    except CALL_FAILURES as error:
        raise _failure(describe(error)) from None
    return bytes(data)


def _failure(cause: str) -> DownloadError:
    log.warning("Could not fetch a file from Discord (%s).", cause)
    return DownloadError(cause)
