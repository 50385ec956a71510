"""Every language has every message, whole, and within the platforms' limits."""

import ast
import json
import re
from functools import cache
from string import Formatter

import jsonschema
import pytest

from adapters.discord import commands, forms, rendering
from adapters.slack.forms import TITLE_LIMIT
from adapters.slack.manifest import manifest_json
from adapters.slack.rendering import LABEL_LIMIT
from bot.core import COMMANDS, SHORTCUTS
from bot.text.translation import LANGUAGES, TRANSLATED, speaking, tr
from tests.conftest import ROOT
from tests.languages import catalog
from tests.standins.discord.limits import breaks_command_limits

HOW = "Run `make translations`, and fill in bot/text/locales/."
SUBCOMMANDS = "|".join(spec.name.partition(" ")[2] for spec in COMMANDS if " " in spec.name)
# What a person must type or set just as it is.
TYPED = re.compile(rf"/(?:(?:memory|confidant) (?:{SUBCOMMANDS})\b|[a-z]+)|\b[A-Z]+(?:_[A-Z]+)+\b", re.ASCII)
# For the model or for the host, who read English.
NOT_FOR_MEMBERS = ("bot/conversation/tools.py", "adapters/cli/")


@cache
def calls():
    """Every call in the source, with its file and the name of what it calls."""
    return [
        (path.relative_to(ROOT).as_posix(), ast.unparse(node.func).rpartition(".")[2], node)
        for package in ("adapters", "bot")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
    ]


def marked(node):
    """The first text that a call marks for translation, or both forms of a plural."""
    texts = [argument.value for argument in node.args[:2] if isinstance(argument, ast.Constant)]
    return tuple(texts) if ast.unparse(node.func) == "plural" else next(iter(texts), None)


def marked_in(nodes):
    found = (node for outer in nodes for node in ast.walk(outer) if isinstance(node, ast.Call))
    return {marked(node) for node in found if ast.unparse(node.func) in ("tr", "N_", "plural")} - {None}


def placeholders(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


def faults(english, translated):
    if not translated:
        return ["is not translated"]
    try:
        same_placeholders = placeholders(english) == placeholders(translated)
    except ValueError:
        same_placeholders = False
    checks = {
        "has other placeholders": same_placeholders,
        "names other commands or settings": set(TYPED.findall(english)) <= set(TYPED.findall(translated)),
        "has other line breaks": english.count("\n") == translated.count("\n"),
    }
    return [fault for fault, holds in checks.items() if not holds]


@pytest.mark.parametrize(
    ("translated", "fault"),
    [
        ("", "is not translated"),
        ("/memory list zeigt {Zahl}.", "has other placeholders"),
        ("/memory list zeigt {count.", "has other placeholders"),
        ("/memory list zeigt {count!r}.", "has other placeholders"),
        ("/memory liste zeigt {count}.", "names other commands or settings"),
    ],
)
def test_a_broken_translation_is_found(translated, fault):
    assert faults("/memory list shows {count}.", translated) == [fault]


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalog_has_exactly_the_messages_of_the_source(language):
    in_source = marked_in(node for _, name, node in calls() if name in ("tr", "N_", "plural"))
    assert {message.id for message in catalog(language) if message.id} == in_source, HOW


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_message_is_translated_with_its_placeholders_and_commands(language):
    messages = catalog(language)
    found = []
    for message in filter(lambda message: message.id, messages):
        english = message.id[1] if message.pluralizable else message.id
        forms = message.string if message.pluralizable else [message.string]
        assert len(forms) == (messages.num_plurals if message.pluralizable else 1)
        found += [
            (english, fault) for form in forms for fault in faults(english, "" if message.fuzzy else form)
        ]
    assert found == [], HOW
    assert "Model-translated" in messages.header_comment


def test_each_call_gives_the_values_that_its_message_names():
    for file, name, node in calls():
        if name in ("tr", "plural") and (message := marked(node)):
            given = {keyword.arg for keyword in node.keywords} | ({"count"} if name == "plural" else set())
            for form in message if name == "plural" else [message]:
                assert {field for field, _, _ in placeholders(form)} == given, (file, form)


def test_no_reply_refusal_button_or_form_has_words_that_bypass_translation():
    def has_own_words(node):
        if isinstance(node, ast.Constant):
            return isinstance(node.value, str) and bool(
                re.match(r"(?!/).*\w\w [a-z]{2}|[A-Z][a-z]+\W*$", node.value)
            )
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("tr", "N_", "plural"):
            return False
        return any(map(has_own_words, ast.iter_child_nodes(node)))

    shown = {
        "Reply": 1,
        "RefusalError": 1,
        "LimitError": 1,
        "HistoryError": 1,
        "button": 1,
        "Item": 3,
        "Form": 0,
    }
    bare = [
        f"{file}:{node.lineno}"
        for file, name, node in calls()
        if name in shown and not file.startswith(NOT_FOR_MEMBERS)
        for part in [
            *node.args[: shown[name]],
            *(k.value for k in node.keywords if k.arg in ("title", "label")),
        ]
        if has_own_words(part)
    ]
    assert bare == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_buttons_and_forms_fit_both_platforms_uncut(language):
    def longest(nodes):
        with speaking(language):
            return max((tr(message, number=10_000) for message in marked_in(nodes)), key=len)

    def of_forms(field):
        return [
            k.value for _, name, node in calls() if name == "Form" for k in node.keywords if k.arg == field
        ]

    labels = [node.args[0] for _, name, node in calls() if name == "button"]
    assert len(longest(labels)) <= min(LABEL_LIMIT, rendering.LABEL_LIMIT)
    assert len(longest(of_forms("title"))) <= TITLE_LIMIT
    assert len(longest(of_forms("label"))) <= forms.LABEL_LIMIT


@pytest.mark.parametrize("language", TRANSLATED)
def test_no_two_buttons_share_a_label(language):
    """The terminal presses a button by its label."""
    labels = marked_in(node.args[0] for _, name, node in calls() if name == "button")
    with speaking(language):
        assert len({tr(label, number=1).casefold() for label in labels}) == len(labels)


@pytest.mark.parametrize("language", TRANSLATED)
def test_discord_takes_the_commands_and_menus(language, monkeypatch):
    locales = {locale: code for locale, code in commands.LOCALES.items() if code == language}
    monkeypatch.setattr(commands, "LOCALES", locales)
    declared = [*commands.declarations(COMMANDS), *commands.menu_entries(SHORTCUTS.values())]
    assert locales
    assert [
        one for entry in declared for one in [*entry.get("options", ()), entry] if breaks_command_limits(one)
    ] == []


@pytest.mark.parametrize("language", TRANSLATED)
def test_slack_takes_the_manifest(language):
    schema = json.loads((ROOT / "tests/specs/slack-manifest-1.0.0.schema.json").read_bytes())
    jsonschema.validate(json.loads(manifest_json("a-long-prefix-", language)), schema)
    assert manifest_json(language=language) != manifest_json()
