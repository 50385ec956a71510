"""Finds what a platform could turn into a link."""

import re
from collections.abc import Iterable

JOINER = "\N{WORD JOINER}"

# Scripts from Thai onwards may put no space round a name, so their letters are no part of a bare one.
_OTHER_SCRIPTS = r"\u0e00-\u1dff\u2000-\U0010ffff"
_LETTER = rf"[^\W\d_{_OTHER_SCRIPTS}]"
_LETTER_OR_DIGIT = rf"[^\W_{_OTHER_SCRIPTS}]"
_REST = r"""(?:(?!\][(:])[^\s<>"`|\u2013-\u2026\u3000-\u303f\uff01-\uff65«»])*+"""
# No list of top-level domains stays whole, so a file's name counts too. Markdown may escape any punctuation.
ADDRESS = rf"""(?x:
      (?: [a-zA-Z]{{2,12}} \\?: \\?/ \\?/ | (?i:mailto|tel|sms):(?=[\w+]) ) {_REST}
    | (?<!{_LETTER_OR_DIGIT}) (?:
          {_LETTER_OR_DIGIT} (?: {_LETTER_OR_DIGIT} | [_@+-] | \\?\.(?={_LETTER_OR_DIGIT}) ){{0,100}}?
          \\?\. {_LETTER}{{2}} (?: [_@+-]{{0,3}} (?:\\?\.)? {_LETTER_OR_DIGIT} )*+
        | \d{{1,3}} (?:\.\d{{1,3}}){{3}} (?=[:/])
      ) (?: [:/?\#] {_REST} )?
)"""
_ADDRESS = re.compile(ADDRESS)
_UNSPACED = re.compile(f"[{_OTHER_SCRIPTS}]")
_JOINTS = re.compile(r"[.:](?=\S)")
# No click opens a database, and a host with no dot is nobody else's.
_LOCAL_DATABASE = re.compile(
    r"(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?)://[\w:@/-]+", re.ASCII
)
_OPENING = {")": "(", "]": "[", "}": "{"}


def trimmed(address: str) -> str:
    """Return an address without the punctuation of the sentence around it."""
    surplus = {
        closing: address.count(closing) - address.count(opening) for closing, opening in _OPENING.items()
    }
    end = len(address)
    while end > 1 and (address[end - 1] in ".,:;!?'*_~" or surplus.get(address[end - 1], 0) > 0):
        end -= 1
        if address[end] in surplus:
            surplus[address[end]] -= 1
    return address[:end]


def readings(address: str) -> list[str]:
    """Return a matched address, and then its start if that runs on into a script without spaces."""
    return list(dict.fromkeys([trimmed(address), trimmed(_UNSPACED.split(address, maxsplit=1)[0])]))


class Given:
    """The addresses in some texts. It looks for each when asked, since a catch-up has thousands of texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)
        self._read: set[int] = set()
        self._found: set[str] = set()

    def __contains__(self, address: str) -> bool:
        if _LOCAL_DATABASE.fullmatch(address):
            return True
        for number, text in enumerate(self._texts):
            if address in self._found:
                break
            if number not in self._read and address in text:
                self._read.add(number)
                for reading in (reading for found in _ADDRESS.findall(text) for reading in readings(found)):
                    self._found.update([reading, reading.partition("://")[2]])
        return address in self._found

    def cover(self, text: str) -> bool:
        """Return whether each address in a text is, whole, one of these."""
        return all(trimmed(found) in self for found in _ADDRESS.findall(text))


def unclickable(text: str) -> str:
    """Return plain text that looks the same, in which a platform finds no address."""
    return _ADDRESS.sub(lambda found: _JOINTS.sub(rf"\g<0>{JOINER}", found[0]), text)
