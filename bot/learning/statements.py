"""Learning with no model: keeps a person's own sentence, verbatim, when it tells something about them."""

import re
from dataclasses import dataclass

from bot.learning.speech import GAP, own_words
from memory.records import FactKind
from memory.words import is_question, sentences

LONGEST = 400
MOST_PER_MESSAGE = 5

_SOFTENERS = (
    r"(?:(?:really|actually|just|also|absolutely|totally|truly|genuinely|honestly|definitely|much|still|now|quite"
    r"|so|very|pretty|kind of|tend to|do|generally|mostly|personally|particularly|especially|always|been|currently"
    r"|recently|finally|super|strongly|already|sometimes|completely|simply|grown to|come to|started to|ended up) ){0,4}"
)
_I = rf"\b(?:i|we)(?:'ve| have)? {_SOFTENERS}"
_I_AM = rf"\b(?:i'?m|i am|i'?ve|i have|we're) {_SOFTENERS}"
_NOT = rf"(?:(?:don'?t|do not|didn'?t|never|no longer|not) {_SOFTENERS})?"
# Praise for the answer just given says nothing lasting.
_SOMETHING = (
    r"(?!(?:(?:the )?way |how |what )?(?:that|this|these|those|you|your|our|it(?! when)"
    r"|to (?:know|hear|ask|think|say|bother|admit|interrupt|break))\b"
    r"|(?:the |a |an )?(?:\w+ )?(?:chat|conversation|discussion|explanation|analogy|talking|chatting"
    r"|learning (?:new|th|about th))"
    r")\S"
)
_FEELINGS = r"(?:like|love|enjoy|adore|prefer|hate|dislike|detest|despise|loathe|avoid)(?:e?d|red)?"

_PATTERNS: list[tuple[FactKind, float, str]] = [
    (
        FactKind.IDENTITY,
        1.0,
        r"\ballerg(?:ic|y|ies)\b|\bintoleran|\bc(?:o)?eliac\b|\bcan(?:'?t|not) (?:eat|drink)\b|过敏|アレルギー",
    ),
    (
        FactKind.IDENTITY,
        0.95,
        r"\bmy (?:first |full |nick)?name(?: is|'s)\b"
        r"|\bcall me (?!(?:when|if|back|later|at|on|a|an|crazy|old|silly|naive|lazy)\b)\w"
        r"|\bi go by\b"
        r"|\bmy pronouns\b|^(?:(?:hi|hey|hello)\W+)?i(?:'m| am) "
        r"(?!(?:sorry|fine|good|ok|okay|back|done|here|tired|bored|confused|ready|lost|sure)\b)"
        r"(?-i:[A-Z][a-z]+)(?:[,.!]|$| and\b)"
        r"|我叫|我的名字|私の名前|と申します|\bich hei(?:ß|ss)e\b|\bme llamo\b|\bje m'appelle\b|\bменя зовут\b",
    ),
    (
        FactKind.INSTRUCTION,
        0.9,
        r"\bfrom now on\b|\bgoing forward, "
        r"|^(?:please )?(?:always|never|don'?t ever) (?:answer|reply|respond|use|call|write"
        r"|give|speak|talk|include|show|keep|address|mention|suggest|recommend|explain)\b"
        r"|(?:^|\b(?:i|please) (?:\w+ )?)(?:prefers?|likes?|wants?|keep) (?:\w+ ){0,3}(?:answers|replies|responses)\b",
    ),
    (
        FactKind.IDENTITY,
        0.7,
        rf"{_I}{_NOT}(?:live[sd]? (?:in|with|near|on|alone)|work(?:ed)? (?:at|for|as|in|from|remotely)|grew up|moved to"
        rf"|was born|stud(?:y|ied)|teach|speak|own|rent|drive an?|(?:come|am) from)\b"
        rf"|{_I_AM}(?:not |no longer )?(?:an? (?!(?:bit|little|lot|few|question|quick|good|great|couple"
        rf"|feeling|hard|problem"
        rf"|better|clearer|nice|look|thought"
        rf"|follow|idea|meeting|doubt|request|headache|mess|idiot|error|issue|bug)\b)"
        rf"|vegan|vegetarian|pescatarian|married|single|engaged|retired|from "
        rf"|based in|living in|working (?:at|for|as)|studying|\d\d?(?: years? old|\W*$)|left-handed"
        rf"|(?:two|three|four|\d) (?:kids|children|sons|daughters|cats|dogs|brothers|sisters))"
        r"|\bmy (?:wife|husband|partner|son|daughter|dog|cat|birthday|job|time ?zone|brother|sister)(?:'s name)? is\b"
        r"|我住在|我在.{1,12}工作|に住んで|\bich (?:wohne|arbeite)\b|\b(?:vivo|trabajo) en\b|\bj'habite\b",
    ),
    (
        FactKind.PREFERENCE,
        0.6,
        rf"{_I}{_NOT}{_FEELINGS} {_SOMETHING}"
        rf"|{_I}(?:can(?:'?t|not) (?:stand|get (?:into|enough))|gravitate|wanted to (?:visit|go|see"
        rf"|learn))"
        rf"|\bi\b.{{5,120}} and (?:i )?{_SOFTENERS}{_NOT}{_FEELINGS} (?:it|them|every)\b"
        # "It" or "that" will do where the sentence has named the thing.
        rf"|(?:\w \W?(?-i:[A-Z][a-z])|\b(?:(?:re)?watched|read|saw|visited|tried)\b).{{1,120}}{_I}{_NOT}{_FEELINGS}"
        r"(?: (?:it|them|that(?! (?:idea|point|analogy|explanation|example|you)))\b|\W*$)"
        rf"|\ban? \w+ (?:that )?{_I}{_NOT}{_FEELINGS}\W*$|{_I}never (?:been able to get|got|gotten) into\b"
        rf"|{_I}(?:appreciate|admire) (?!(?:the|all|it|that|this|you|your|our|learning)\b)\w"
        rf"|\bi'd love to (?:visit|go|travel)\b"
        rf"|{_I_AM}{_NOT}(?:(?:an? |much of an? )(?:\w+ )?(?:fan|lover)|into|fond of|keen on"
        rf"|obsessed with|passionate about"
        rf"|drawn to|hooked on|loving|enjoying) {_SOMETHING}"
        rf"|\bi(?:'d| would) (?:much )?rather\b|\bmy (?:\w+[ -]){{0,2}}favou?rites?\b"
        rf"|\bnot (?:really )?(?:my (?:thing|style|cup of tea)|for me)\b"
        r"|\b(?:don't|doesn't|never) (?:\w+ )?(?:resonate|click|appeal|do it)\w* (?:with|to|for) me\b"
        r"|\ba soft spot for\b"
        r"|我(?:很|最|不|也)?(?:喜欢|讨厌|爱)[^你]|が(?:大)?(?:好き|嫌い)|\bich (?:mag|liebe|hasse)\b"
        r"|\bme (?:gusta|encanta)|\bj'(?:aime|adore)\b",
    ),
    (
        FactKind.HABIT,
        0.6,
        r"\b(?:my|a new) (?:\w+ ){0,2}(?:goal|budget|target|resolution|routine)\b"
        rf"|(?:{_I}(?:want|aim|plan|hope|intend|need|decided)|{_I_AM}(?:trying|aiming|planning|hoping"
        rf"|going|\w+ed)|\bi'd (?:like|love))"
        r" to\b.{0,80}(?:\b(?:per|a|each|every) (?:day|week|month|year)\b|\b(?:daily|weekly)\b|\bby (?:next|the end)\b)"
        rf"|{_I_AM}(?:training for|saving (?:up )?for|learning (?!(?:a|so|new|about|more|something)\b)"
        rf"|trying to (?:quit|cut|lose|save))"
        rf"|{_I}(?:usually|always|never|often|normally) (?!(?:thought|knew|wonder|reali|consider|heard"
        rf"|enjoy|appreciate|f[io]u?nd|really|forget|said|asked|meant|told)\w*"
        rf"|\w+ (?:this|that|it|you)\b)\w"
        rf"|{_I}\w+ [^,;]{{0,50}}\b(?:every|each) (?:day|morning|evening|night|week|weekend|\w+day)\b"
        rf"|{_I}(?:play|practi[sc]e|collect|quit|stopped|gave up) \w"
        rf"|{_I}(?:don'?t|do not|no longer) (?:eat|drink|smoke|drive)\b",
    ),
    (
        FactKind.EVENT,
        0.6,
        (
            rf"{_I}(?:got (?:married|engaged|promoted|a new)|adopted|graduated|started (?:a new|at"
            rf"|working))\b|{_I_AM}moving to\b"
        ),
    ),
    (
        FactKind.PREFERENCE,
        0.8,
        r"^(?:please )?(?:remember|don'?t forget|keep in mind|note)(?: that|:|,)? (?:i|my)\b",
    ),
]
_KINDS = [(kind, importance, re.compile(pattern, re.IGNORECASE)) for kind, importance, pattern in _PATTERNS]
_NOT_ASSERTED = re.compile(
    r"^(?:\w+, )?(?:what if|if|suppose|imagine|pretend|let's say|say|assume|maybe|write|translate)\b|\bif (?:i|we|my)\b"
    r"|\bi wish\b|\bjust kidding\b"
    r"|\b(?:he|she|they|(?-i:[A-Z][a-z]+)|my \w+) (?:said|says|thinks?|wrote|claims?|told)\b",
    re.IGNORECASE,
)
_ABOUT_ONESELF = re.compile(
    r"\b(?:i|my|me)\b(?! (?:think|guess|heard|believe|know)\b"
    r"| (?:\w+ )?(?:friend|sister|brother|son|daughter|wife|husband|mum|mom|dad))|[我私]",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"[,;–—] ?(?:so |but |and )?(?=(?:what|which|how|any|can|could|do|where|is|are)\b)", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A fact that is not stored yet."""

    text: str
    quote: str
    kind: FactKind
    importance: float
    confidence: float = 0.7
    topic: str = ""
    replaces: int | None = None  # The id of a fact that a model says this outdates.


def classify(text: str) -> tuple[FactKind, float] | None:
    """The kind and importance of a sentence that tells something lasting."""
    plain = text.replace("’", "'").replace("*", "")
    return next(((kind, importance) for kind, importance, pattern in _KINDS if pattern.search(plain)), None)


def statements_in(message: str) -> list[Statement]:
    found = []
    for sentence in sentences(own_words(message)):
        if is_question(sentence):
            # "I'm vegan, so what should I cook?" still tells something.
            sentence, *asked = _CLAUSE_BREAK.split(sentence, maxsplit=1)
            if not asked or is_question(f"{sentence} "[:12]):
                continue
        if len(sentence) > LONGEST or GAP in sentence or _NOT_ASSERTED.search(sentence):
            continue
        if (told := classify(sentence)) and (told[1] < 1 or _ABOUT_ONESELF.search(sentence)):
            found.append(Statement(text=sentence, quote=sentence, kind=told[0], importance=told[1]))
    return sorted(found, key=lambda statement: -statement.importance)[:MOST_PER_MESSAGE]
