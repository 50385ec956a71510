"""Tells a person's own words from those that they quote or paste."""

import re

GAP = "\N{OBJECT REPLACEMENT CHARACTER}"

_VERBS = r"wrote|writes|said|says|sent|texted|posted|replied|asked|told me|tells me|emailed|messaged"
_MARKUP = re.compile(r"```(?s:.*?)(?:```|\Z)|^ {0,3}>>>(?s:.*)|^ {0,3}>.*", re.MULTILINE)
_PASTED = re.compile(
    rf"""
    ^\W{{0,20}}(?:forwarded\ message|original\ message|fwd?:)(?s:.*)
    | (?:\b(?:{_VERBS}|(?:message|email|letter|text|post|note|quote)\ from
          |translate|proofread|rewrite|summari[sz]e)\b[^:\n.!?]{{0,40}}:|[说写][道]?[:：])
      (?![ ]?["“'‘「])(?s:.*)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(
    r"""(?:"[^"]{1,2000}"|[“„][^“”„]{1,2000}[”“]|«[^«»]{1,2000}»|「[^「」]{1,2000}」|`[^`]{1,2000}`"""
    r"""|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,2000}['’](?!\w))"""
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our|ich|je|yo)\b|[我私僕]", re.IGNORECASE)
_INTRODUCED = re.compile(rf"\b(?:{_VERBS})[:,]? ?$", re.IGNORECASE)
_TRANSCRIPT_LINE = re.compile(
    r"^(?:\[[^\]\n]{1,30}\] ?)?(?:<[\w ]{1,30}>|([A-Z][a-z]+(?: [A-Z][a-z]+)?):) .*", re.MULTILINE
)
_LEAD_IN = re.compile(
    "Also|Update|Note|Remember|Btw|Reminder|Correction|Goal|News|Edit|Important|Warning|Context"
)


def unquoted(text: str) -> str:
    """Return the text, with a GAP for each quote block and code block. A model judges the rest."""
    return _MARKUP.sub(GAP, text)


def own_words(text: str) -> str:
    """Return the text with a GAP also for what looks like pasted speech, which the classifier cannot judge."""

    def quotation(found: re.Match[str]) -> str:
        introduced = _INTRODUCED.search(found.string[max(0, found.start() - 12) : found.start()])
        return GAP if introduced or _FIRST_PERSON.search(found[0]) else found[0]

    text = _QUOTED.sub(quotation, _PASTED.sub(GAP, unquoted(text)))
    return _TRANSCRIPT_LINE.sub(lambda line: line[0] if _LEAD_IN.fullmatch(line[1] or "") else GAP, text)
