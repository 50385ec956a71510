"""Checks where an attachment is fetched from, and limits how much of it is read."""

import logging
from collections.abc import Awaitable, Callable, Iterable

import aiohttp
from yarl import URL

from bot.events import DownloadError

log = logging.getLogger(__name__)

DOWNLOAD_SECONDS = 30


def is_trusted(address: str | URL, hosts: Iterable[str], api_url: str | None) -> bool:
    """Return whether `address` is on one of `hosts` over HTTPS, or has the origin of `api_url`."""
    trusted = [f"https://{host}" for host in hosts] + ([api_url] if api_url else [])
    try:
        origin, *allowed = ((url.scheme, url.raw_host, url.port) for url in map(URL, [address, *trusted]))
    except ValueError:
        return False
    return origin in allowed


async def download(platform: str, fetch: Callable[[int], Awaitable[bytes]], limit: int) -> bytes:
    """Return what `fetch` reads. Log any failure without the address, and raise it as DownloadError."""
    try:
        return await fetch(limit)
    except (DownloadError, aiohttp.ClientError, OSError, ValueError) as error:
        cause = str(error) if isinstance(error, DownloadError) else type(error).__name__
        log.warning("Could not fetch a file from %s (%s).", platform, cause)
        raise DownloadError(cause) from None


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """Return at most `limit` bytes of the body. Raise DownloadError unless the status is 200."""
    if response.status != 200:
        raise DownloadError(f"HTTP {response.status}")
    data = bytearray()
    while len(data) < limit and (chunk := await response.content.read(limit - len(data))):
        data += chunk
    return bytes(data)
