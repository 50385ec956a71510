"""The core's commands as Discord's slash commands, and back.

They are registered as plain data: discord.py's command tree wants a typed function for each.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from discord import AppCommandOptionType, AppCommandType, Permissions

from bot.commands.shortcuts import ShortcutSpec
from bot.commands.spec import Argument, CommandSpec

NESTING = (AppCommandOptionType.subcommand.value, AppCommandOptionType.subcommand_group.value)

TOP_LEVEL = {
    "type": AppCommandType.chat_input.value,
    "contexts": [0, 1],  # Servers, and the DM with the bot.
    "integration_types": [0],  # Installed in a server, not on a person's account.
}
ADMINS_ONLY = {"contexts": [0], "default_member_permissions": str(Permissions(manage_guild=True).value)}
OPTION_TYPES = {
    None: AppCommandOptionType.string,
    "person": AppCommandOptionType.user,
    "role": AppCommandOptionType.role,
}
FILE_OPTION = {
    "type": AppCommandOptionType.attachment.value,
    "name": "file",
    "description": "A file to read.",
    "required": False,
}


def declarations(specs: Sequence[CommandSpec]) -> list[dict[str, Any]]:
    declared: dict[str, dict[str, Any]] = {}
    for spec in specs:
        first, _, second = spec.name.partition(" ")
        # Discord refuses a required option after an optional one.
        arguments = sorted(spec.arguments, key=lambda argument: not argument.required)
        options = [_option(argument) for argument in arguments]
        command = {
            "name": second or first,
            "description": spec.description,
            "options": [*options, FILE_OPTION] if spec.takes_file else options,
        }
        if second:
            group = {**TOP_LEVEL, "name": first, "description": f"The {first} commands", "options": []}
            command_type = {"type": AppCommandOptionType.subcommand.value}
            declared.setdefault(first, group)["options"].append({**command, **command_type})
        else:
            declared[first] = {**TOP_LEVEL, **command}
    # Discord restricts a whole group or none of it.
    for_anyone = {spec.name.partition(" ")[0] for spec in specs if not spec.admin}
    return [entry if name in for_anyone else {**entry, **ADMINS_ONLY} for name, entry in declared.items()]


def menu_entries(shortcuts: Iterable[ShortcutSpec]) -> list[dict[str, Any]]:
    """Return the message menu's entries. Discord takes no description, and reports the label."""
    return [{**TOP_LEVEL, "type": AppCommandType.message.value, "name": entry.label} for entry in shortcuts]


def being_typed(invocation: Mapping[str, Any]) -> tuple[str, str]:
    """Return the command's name, and the text of the focused option."""
    name, options = _innermost(invocation)
    return name, next((str(option["value"]) for option in options if option.get("focused")), "")


def as_typed(invocation: Mapping[str, Any], specs: Sequence[CommandSpec]) -> str:
    """Return a command as one line, such as "/memory search tea"."""
    name, options = _innermost(invocation)
    given = {
        option["name"]: str(option["value"])
        for option in options
        if option.get("type") != FILE_OPTION["type"]
    }
    # Discord sends options in the order in which the person filled them in.
    expected = [argument.name for spec in specs if spec.name == name for argument in spec.arguments]
    values = [given.pop(argument) for argument in expected if argument in given]
    return " ".join([f"/{name}", *values, *given.values()])


def _innermost(invocation: Mapping[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    name, options = invocation["name"], invocation.get("options") or []
    while options and options[0].get("type") in NESTING:
        name, options = f"{name} {options[0]['name']}", options[0].get("options") or []
    return name, options


def _option(argument: Argument) -> dict[str, Any]:
    option: dict[str, Any] = {
        "type": OPTION_TYPES[argument.names].value,
        "name": argument.name,
        "description": argument.description,
        "required": argument.required,
    }
    if argument.choices:
        option["choices"] = [{"name": choice, "value": choice} for choice in argument.choices]
    elif argument.suggests:
        option["autocomplete"] = True
    return option
