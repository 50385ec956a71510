"""Downloads attachments, from Discord's own hosts only."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

import aiohttp

from adapters.common.downloads import DOWNLOAD_SECONDS, is_trusted, read_body
from adapters.discord.api import FAILURES, describe
from bot.events import Attachment, DownloadError

log = logging.getLogger(__name__)

FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")


def attachment_from(file: Mapping[str, Any], api_url: str | None) -> Attachment:
    read = partial(_download, file["url"], api_url)
    return Attachment(file["filename"], file["size"], file.get("content_type") or "", read)


async def _download(address: str, api_url: str | None, limit: int) -> bytes:
    try:
        if not is_trusted(address, FILE_HOSTS, api_url):
            raise DownloadError("its address is not Discord's")
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS)) as session,
            session.get(address, allow_redirects=False) as response,
        ):
            return await read_body(response, limit)
    except (DownloadError, *FAILURES) as error:
        cause = str(error) if isinstance(error, DownloadError) else describe(error)
        log.warning("Could not fetch a file from Discord (%s).", cause)
        raise DownloadError(cause) from None
