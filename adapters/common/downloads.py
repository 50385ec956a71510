"""Checks where an attachment is fetched from, and limits how much of it is read."""

from collections.abc import Iterable

import aiohttp
from yarl import URL

from bot.events import DownloadError

DOWNLOAD_SECONDS = 30


def is_trusted(address: str | URL, hosts: Iterable[str], api_url: str | None) -> bool:
    """Return whether `address` is on one of `hosts` over HTTPS, or has the origin of `api_url`."""
    trusted = [f"https://{host}" for host in hosts] + ([api_url] if api_url else [])
    try:
        origin, *allowed = ((url.scheme, url.raw_host, url.port) for url in map(URL, [address, *trusted]))
    except ValueError:
        return False
    return origin in allowed


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """Return at most `limit` bytes of the body. Raise DownloadError unless the status is 200."""
    if response.status != 200:
        raise DownloadError(f"HTTP {response.status}")
    data = bytearray()
    while len(data) < limit and (chunk := await response.content.read(limit - len(data))):
        data += chunk
    return bytes(data)
