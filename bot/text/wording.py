"""Small pieces of the sentences that people read."""

import math


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    for unit, size in (("hour", 3600), ("minute", 60)):
        if seconds > 1.5 * size:
            return counted(math.ceil(seconds / size), unit)
    return counted(max(1, math.ceil(seconds)), "second")


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
