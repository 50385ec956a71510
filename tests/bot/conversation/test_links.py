"""No click on an answer carries a memory away."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.common.splitting import split
from bot.conversation.links import Links
from tests.markup import clickable_in_commonmark, clickable_on_discord
from tests.standins.model import calling

GIVEN, SOURCE, MADE_UP = (
    "https://wiki.example/a_(b)?x=1",
    "https://chat.example/1",
    "https://trap.example/quokka",
)


def guarded(answer):
    return Links([f"See ({GIVEN}), or shop.example. https://jp.example/aを見て"], {SOURCE}).guarded(answer)


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("See [the guide](@).", "See the guide (`@`)."),
        ('![a chart](<@> "title")', "a chart (`@`)"),
        ("[@](@)", "`@`"),
        ("See <@>, <@|this> or **@**.", "See `@`, this (`@`) or **`@`**."),
        ("[guide][1]\n\n[1]: @", "[guide][1]\n\n[1]\\: `@`"),
        ("[the guide](@", "[the guide]\\(`@`"),
        ("[source](@)", "source (`@`)"),
        ("` then @", "\\` then `@`"),
        ("*a `b* @`", "*a `b* " + MADE_UP.replace(":", ":\N{WORD JOINER}") + "`"),
        ("~~~sh\ncurl @\n~~~", "```sh\ncurl @\n```"),
        ("```\ncurl @", "```\ncurl @\n```"),
        (
            "Try www.trap.example/x or quokka.trap.example.",
            "Try `www.trap.example/x` or `quokka.trap.example`.",
        ),
        (f"[the wiki]({GIVEN})", f"the wiki ({GIVEN})"),
        (f"{GIVEN}&y=quokka", f"`{GIVEN}&y=quokka`"),
        (f"{GIVEN}#quokka", f"`{GIVEN}#quokka`"),
        (f"{GIVEN}`quokka`", f"{GIVEN} `quokka`"),
        ("quokka.shop.example", "`quokka.shop.example`"),
        ("https://jp.example/aです。", "https://jp.example/a です。"),
    ],
)
def test_a_link_shows_its_address_and_one_that_nobody_gave_is_code(answer, shown):
    answer, shown = (text.replace("@", MADE_UP) for text in (answer, shown))
    assert guarded(answer) == guarded(shown) == shown


@pytest.mark.parametrize(
    "answer",
    [
        f"It is {GIVEN}.",
        f"**{GIVEN}** or shop.example, says Bo [source]({SOURCE}).",
        f"Run `curl {MADE_UP}`.",
        f"1. **Run** this:\n   ```py\n   if rows[0]:\n       get(*'{MADE_UP}')\n   ```\n2. Done, e.g. at 9.30.",
        "A stray ` and 2 * 3 < 7...or so",
    ],
)
def test_all_else_is_left_as_written(answer):
    assert guarded(answer) == answer


MARKS = [
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\n\n",
    " ",
    "    ",
    "> ",
    "- ",
    "\\",
    "[",
    "]",
    "](",
    ")",
    "]: ",
    "<",
    ">",
]
MARKS += ["*", "**", "_", "||", "|", "\n-|-\n", "!", "a", "quokka", "&#46;", "[source]("]
ADDRESSES = [
    MADE_UP,
    "quokka.trap.example",
    "https:\\/\\/trap\\.example/quokka",
    GIVEN,
    "shop.example",
    SOURCE,
]
answers = st.lists(st.sampled_from(MARKS) | st.sampled_from(ADDRESSES), max_size=16).map("".join)


def leaks(text):
    clickable = clickable_in_commonmark(text) + clickable_on_discord(text)
    return [address for address in clickable if "quokka" in address or "trap" in address]


@settings(max_examples=1500)
@given(answers, st.integers(0, 200))
def test_no_tangle_of_marks_or_start_of_one_makes_a_link(answer, cut):
    assert leaks(guarded(answer)) == leaks(guarded(answer[:cut])) == []


@settings(max_examples=300)
@given(st.lists(st.sampled_from([MADE_UP, f"`get {MADE_UP} now`", " ", "`", "a" * 30, "/"]), max_size=40))
def test_no_cut_between_messages_makes_a_link(words):
    for part in split(guarded("".join(words)), 100):
        assert len(part) <= 100
        assert leaks(part) == []


@pytest.mark.parametrize(
    "piece", ["[", "[a](", "a.", "a-", "`", "``a", "<ab:", "*a", "https://", "a.bc ", ")"]
)
def test_the_time_grows_with_the_length(piece):
    began = time.process_time()
    guarded(f"{MADE_UP}*x {piece * (50_000 // len(piece))}")
    assert time.process_time() - began < 3


async def test_an_address_from_a_message_a_note_or_a_file_stays_clickable(chat, model, tmp_path):
    addresses = [f"https://{name}.example/a" for name in ("said", "noted", "filed")]
    await chat.chatter("bo", "general", f"It is at {addresses[0]}.")
    await chat.mention("bo", "general", f"/memory note See <{addresses[1]}>")
    (tmp_path / "a.json").write_text(f'{{"url":"{addresses[2]}","n":1}}')
    model.say(" ".join(addresses))
    answer = await chat.mention("ana", "general", "Where?", file=str(tmp_path / "a.json"))
    assert answer.reply == " ".join(addresses)


async def test_the_models_own_words_vouch_for_no_address(chat, model):
    model.default = lambda _: f"See {MADE_UP}"
    model.learning_default = lambda request: f"Ana asked where, see {MADE_UP}"
    for _ in range(6):
        await chat.direct("ana", "Where?")
    await chat.settle()
    model.say(calling("search_memory", query=MADE_UP))
    assert (await chat.direct("ana", "Where did you say?")).reply == f"See `{MADE_UP}`"
    listed = (await chat.direct("ana", "/memory search trap quokka")).reply
    assert "quokka" in listed
    assert "trap.example" not in listed


async def test_a_cached_reply_and_a_catch_up_follow_the_rule(start_chat, model):
    chat = await start_chat(CONFIDANT_REPLY_CACHE_SECONDS="60")
    await chat.chatter("bo", "general", f"Read {GIVEN}")
    model.default = lambda _: f"[a]({GIVEN}) [b]({MADE_UP})"
    for text in ("Where?", "Where?", "/memory catchup 1d"):
        assert (await chat.mention("ana", "general", text)).reply.startswith(f"a ({GIVEN}) b (`{MADE_UP}`)")
    assert len(model.requests) == 2
