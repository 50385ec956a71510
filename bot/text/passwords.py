"""Masks what follows a label such as `password:`. Only its shape tells a password from the rest of a sentence."""

import re
import string

MASK = "[secret]"

_LABEL = r"""(?:
      pass(?:word|wd|phrase|code|wort) | pwd | (?<=_)(?:pass|pw) | kennwort | contrase(?:ñ|n\u0303?)a
    | (?<![a-z])(?:senha|mdp) | palavra[ -]passe | mot[ _-]de[ _-]passe | パスワード | 暗証番号 | 密[码碼] | 口令
)"""
_SPACE = r"[ \t\u00a0\u202f\u3000]{0,40}+"
_HEAD = re.compile(
    rf"""
      --[\w-]{{0,30}}?{_LABEL} (?P<flag>[ ]{{1,8}}+) (?![-=:])
    | <\w{{0,30}}?{_LABEL} (?P<tag>>) (?=[^<\n]{{1,200}}+</)
    | (?: {_LABEL} (?: \d\d? | (?-i:_[A-Z0-9_]{{1,30}}+)(?==) )?
        # These also begin sentences, as in "password for the wifi: …" and "first pass: …".
        | (?P<doubtful> {_LABEL} [\w '’()-]{{1,30}}? | (?<![a-z])(?:pass|pw|clave) )
      )
      (?P<closing> \\?["'`]\]? | \*\*? | __ )? {_SPACE} (?P<sign> :=|=>|[：＝]|:(?!:)|=(?!=) ) (?:\*\*?(?=\s))? {_SPACE}
      (?P<below> (?P<block>[|>]-?)? \r?\n {_SPACE} (?=\S{{1,200}}(?<!:)[ ]?(?:\r?\n|\Z)) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(
    r"""
      \\"([^"\n]{1,500}?)\\" | "(?![\s,)])((?:\\.|[^"\\\n]){1,500}+)" | '(?![\s,)])((?:''|[^'\n]){1,500}+)'
    | `{1,3}([^`\n]{1,500}+)` | [“„‘«「『]([^“”‘’»」』\n]{1,500}+)[”“’»」』]
    """,
    re.VERBOSE,
)
# It ends with the JSON string that holds it, and where Japanese or Chinese goes on without a space.
_WORD = re.compile(
    r"""(?:(?!\\?"(?:[,:\]})\s]|\Z)|</)[^\s\u3000-\u9fff\uff01\uff08\uff09\uff0c\uff1b\uff1f]){0,500}+"""
)
_CLAUSE = re.compile(r"([^,;.!?\r\n\"，、。；！？]{0,200}+)(.?)")
_PLAIN = re.compile(r"[¿¡(]?(?:[^\W\d_]+(?:['’-][^\W\d_]+)*|\d{1,3})[?!…:]*")
_NO_VALUE = re.compile(r"\[secret\]|(?:null|true|false|None)$|\$\{|\$\(|\$[A-Z_]+$|\{\{|https?://|[\[{]\"")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[]")
_LINE_START = re.compile(r"[\W\d]*|/\w+(?: \w+)?(?: \d+)? ")  # A command's text begins a line too.
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"


def without_passwords(text: str) -> str:
    kept, done, position = [], 0, 0
    while head := _HEAD.search(text, position):
        position = head.end()
        if value := _value_after(head):
            start, position = value
            # A number in JSON must still be a value once it is masked.
            is_bare_json = head["closing"] == '"' and start == head.end()
            kept += [text[done:start], f'"{MASK}"' if is_bare_json else MASK]
            done = position
    return "".join(kept) + text[done:]


def names_a_password(field: str) -> bool:
    """Return whether a field's name says that all of its value is a password."""
    return without_passwords(f"{field}=x").endswith(MASK)


def _value_after(head: re.Match[str]) -> tuple[int, int] | None:
    """Return where the password after a label starts and ends, if there is one."""
    text, start = head.string, head.end()
    is_doubtful = head["doubtful"] or (head["below"] and not head["block"])
    if head["tag"]:
        return start, text.index("</", start)
    if quoted := _QUOTED.match(text, start):
        inside = quoted.lastindex or 0
        if _NO_VALUE.match(quoted[inside]) or (is_doubtful and not _looks_made_up(quoted[inside])):
            return None
        return quoted.span(inside)
    word = _without_punctuation(_matched(_WORD, text, start))
    end = start + len(word)
    if is_doubtful:
        return (start, end) if _looks_made_up(word) and not _NO_VALUE.match(word) else None
    if _names_a_value(head, word):
        return None
    if word and (
        not _is_plain(word) or head["block"] or head["closing"] == '"' or "=" in (head["sign"] or "")
    ):
        return start, end
    return _plain_words(head, word)


def _names_a_value(head: re.Match[str], word: str) -> bool:
    """Return whether a word only stands for a password, as a variable, a call or a row of stars does."""
    is_code = head[0].endswith(" = ") and _CODE.match(word)
    is_folder = head[0] == "PWD=" and word.startswith("/")
    is_blank = word and not any(map(str.isalnum, word)) and len(set(word)) < 4
    return bool(_NO_VALUE.match(word) or is_code or is_folder or is_blank)


def _plain_words(head: re.Match[str], word: str) -> tuple[int, int] | None:
    """Return the password among ordinary words, going by where the label stands and what follows it."""
    text, start = head.string, head.end()
    before = text[max(head.start() - 80, 0) : head.start()].rpartition("\n")[2]
    lead = before.rstrip(_NAME_CHARACTERS)
    is_setting = "_" in before[len(lead) :].lstrip("_")
    found = _CLAUSE.match(text, start)
    clause, ending = (found[1].rstrip(), found[2].strip()) if found else ("", "")
    if not clause or (not is_setting and (ending in ("?", "？") or clause.startswith("¿"))):
        return None
    if _LINE_START.fullmatch(lead):
        if not ending and ":" not in clause:  # A passphrase.
            return start, start + len(clause)
        is_field = ending not in (".", "!")
    else:
        is_field = lead.rstrip(" *").endswith(tuple(",;:|/({，、；"))
    is_alone = clause.rstrip(")]}") == word.rstrip("!")
    return (start, start + len(word)) if word and (is_setting or is_field or is_alone) else None


def _is_plain(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word)) and not re.search("[a-z][A-Z]", word)


def _looks_made_up(word: str) -> bool:
    """Return whether a word mixes letters and digits, as no word of a sentence does."""
    return len(word) >= 6 and " " not in word and any(map(str.isdigit, word)) and any(map(str.isalpha, word))


def _without_punctuation(word: str) -> str:
    """Return a word without the marks that end its sentence, or close what was opened before it."""
    closers = "".join(
        closing for opening, closing in ("()", "[]", "{}", "``", "''") if opening not in word[:-1]
    )
    return word.rstrip(f".,;{closers}")


def _matched(pattern: re.Pattern[str], text: str, start: int) -> str:
    found = pattern.match(text, start)
    return found[0] if found else ""
