"""Tool calls that a model wrote into its answer as text, as small models do."""

import json
import re
from collections.abc import Collection
from typing import Any

import json_repair

_TAGGED = (
    r"(?<!`)(?:<\|?(?:tool_calls?|function_calls?|python_tag)\|?>|\[TOOL_CALLS\]|<｜tool▁calls▁begin｜>)"
    r"(?=\s*(?:[\[{<]|\w+[(\[{]|\Z))|<function=(?=\w)"
)
_END = re.compile(r"</(?:tool_calls?|function_calls?|function)>(?:\s*</tool_call>)?|<\|?tool_call\|>|```|\Z")
# While an answer grows, an ending like this may yet turn out to be a call.
_UNDECIDED = re.compile(
    r"(?:^|\n)[ `]*(?:json\s*)?(?:\[\s*)?(?:\{[^}]{0,80})?\Z|<\S{0,24}\Z|\[[A-Z_]{0,10}\Z"
)


def split(text: str, tools: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    """Return the text without its calls, and the name and JSON arguments of each call that can be read."""
    names = "|".join(map(re.escape, tools)) or "(?!)"
    bare = rf'(?:```\w*\s*)?(?:(?:\[\s*)?\{{[^}}]{{0,80}}?"name"\s*:\s*"(?:{names})"|^\[?(?:{names})\s*[({{])'
    opening, kept, calls, position = re.compile(f"{_TAGGED}|{bare}", re.MULTILINE), [], [], 0
    while found := opening.search(text, position):
        end = _END.search(text, found.end())
        stop = end.end() if end else len(text)
        kept.append(text[position : found.start()])
        calls += _read(text[found.start() : stop], names)
        position = stop
    return "".join([*kept, text[position:]]).strip(), calls


def without_undecided_end(text: str) -> str:
    tail = _UNDECIDED.search(text, max(len(text) - 120, 0))
    return text[: tail.start()] if tail else text


def _read(written: str, names: str) -> list[tuple[str, str]]:
    brace, named = written.find("{"), re.search(names, written)
    if brace < 0 or not named:
        return []
    try:
        parsed: Any = json_repair.loads(written[brace:])
    except (RecursionError, ValueError):
        return []
    calls = []
    for entry in parsed if isinstance(parsed, list) else [parsed]:
        call = entry.get("function", entry) if isinstance(entry, dict) else None
        if isinstance(call, dict):
            arguments = call.get("arguments", call.get("parameters", call))
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            calls.append((str(call.get("name", named[0])), text))
    return calls
