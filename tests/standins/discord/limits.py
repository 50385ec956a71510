"""Discord's limits, some of which its specification leaves out."""

import re


def breaks_limits(body):
    content = body.get("content") or ""
    rows = [row["components"] for row in body.get("components") or []]
    buttons = [button for row in rows for button in row]
    embeds = [len(embed["description"].encode("utf-16-le")) // 2 for embed in body.get("embeds") or []]
    return (
        not (content.strip() or embeds)
        or sum(embeds) > 6000
        or any(size > 4096 for size in embeds)
        or len(content.encode("utf-16-le")) > 2 * 2000
        or len(rows) > 5
        or any(len(row) > 1 and any(one["type"] == 3 for one in row) for row in rows)
        or any(len(row) > 5 for row in rows)
        or any(len(button["custom_id"]) > 100 or len(button.get("label", "")) > 80 for button in buttons)
        or len({button["custom_id"] for button in buttons}) < len(buttons)
    )


def breaks_modal_limits(modal):
    fields = [label["component"] for label in modal["components"]]
    return (
        not 1 <= len(fields) <= 5
        or len(modal["custom_id"]) > 100
        or any(len(text) > 45 for text in [modal["title"], *(row["label"] for row in modal["components"])])
        or any(not len(one.get("value", "")) <= one.get("max_length", 4000) <= 4000 for one in fields)
    )


def spellings(command, field):
    return [command.get(field, ""), *command.get(f"{field}_localizations", {}).values()]


def command_size(command):
    """Only the longest translation of each field counts."""
    own = sum(max(map(len, spellings(command, field))) for field in ("name", "description", "value"))
    return own + sum(map(command_size, [*command.get("options", []), *command.get("choices", [])]))


def has_namesakes(options):
    locales = {None, *(locale for option in options for locale in option.get("name_localizations", ()))}
    return any(
        len({one.get("name_localizations", {}).get(locale, one["name"]) for one in options}) < len(options)
        for locale in locales
    )


def breaks_command_limits(command):
    names = spellings(command, "name")
    if command.get("type") == 3 and "contexts" in command:  # An entry of the message menu.
        return "description" in command or any(not 1 <= len(name) <= 32 for name in names)
    options = command.get("options", [])
    required = [option.get("required", False) for option in options]
    return (
        any(not re.fullmatch(r"[-\w]{1,32}", name) or name != name.lower() for name in names)
        or any(not 1 <= len(description) <= 100 for description in spellings(command, "description"))
        or command_size(command) > 8000
        or has_namesakes(options)
        or len(options) > 25
        or required != sorted(required, reverse=True)
        or any(map(breaks_command_limits, options))
    )
