"""The words for days and times in each language, as terms that the one grammar reads."""

import re
from functools import cache
from typing import NamedTuple

from babel import Locale

from memory.words import fold

# Each entry is one or more terms, with the pattern that spells them. Weekdays and months come from CLDR.
#   day=1      tomorrow; week=1 is next week    h          "hours" or "o'clock", where one word is both
#   #          the digits that were matched     +0.5       a half, and so on
#   before     "vor", in front of what it counts back from; "ago" stands behind it
#   at evening "in the evening", which is no noun          ""         joins other terms and means nothing
#   maybe      the word also has an everyday meaning       unclear    speaks of a time that is not read
_SPELLINGS = {
    "en": {
        "day=-2": "day before yesterday", "day=-1": "yesterday", "day=0": "today|this(?= morning| afternoon| evening)",
        "day=1": "tomorrow|tomm?orr?ow|tmrw?|tmw", "day=2": "day after tomorrow", "day=0 night": "toni(?:ght|te)",
        "day=-1 night": "last night|overnight", "weekend": "weekend",
        "weekday0 to weekday4": "(?:week|work(?:ing )?)day|mon(?:day)?-fri(?:day)?", "morning": "morning",
        "noon": "noon|midday|lunch ?time", "afternoon": "afternoon", "evening": "evening", "night": "night",
        "midnight": "midnight", "am": r"a\.?m\.?|(?<=\d)a", "pm": r"p\.?m\.?|(?<=\d)p", "oclock": "o'? ?clock",
        "next": "next", "last": "last", "past": "past", "this": "this(?: coming)?|coming", "in": "in",
        "at": "(?:at )?(?:around|about)(?= [\\dn])|at|@|by", "later": "from (?:now|today)|later|' time", "ago": "ago",
        "since": "since|from|starting", "until": "until|till?|through", "to": "to", "and": "and|&|(?<=[a-z])/",
        "w1": "an?", "w2": "a couple(?: of)?",
        "minute singular": r"(?<=\d )(?<!\b1 )minute", "hour singular": r"(?<=\d )(?<!\b1 )hour",  # A 5 minute walk
        "minute": "m|min(?:ute)?s?", "hour": "h|hrs?|hours?", "day": "d|days?", "week": "w|wks?|weeks?",
        "month": "mos?|months?", "year": "y|yrs?|years?", "second": r"(?<=\d)s|secs?|seconds|second(?! [a-z])",
        "+0.5": "(?:a )?half(?: an?)?", "+0.25": "(?:a )?quarter(?: of an)?", "nth#": r"\d\d?(?:st|nd|rd|th)",
        "every": "every|each", "w2 other": "other", "every weekday0 to weekday4": "(?:week|work)days",
        "every weekend": "weekends", "maybe every hour": "hourly", "maybe every day": "daily", "every day": "everyday",
        "maybe every week": "weekly", "maybe every month": "monthly", "maybe every year": "yearly|annually",
        "maybe weekday1": "tues", "maybe weekday2": "weds", "maybe weekday3": "thurs?", "month9": r"sept\.?",
        "unclear": r"or|except|after|before|between|first thing|eod|end of|\d+-?ish",
        "unclear for": r"for(?= (?:the next )?\w+ (?:day|week|month)s?\b)", "": "on|the|of|over",
    },
    "es": {
        "day=-2": "anteayer", "day=-1": "ayer", "day=0": "hoy|esta(?= mañana| tarde| noche)",
        "day=1": "(?<!esta )(?<!cada )mañana", "day=2": "pasado mañana", "day=-1 night": "anoche",
        "weekend": "fin(?:es)? de semana", "weekday0 to weekday4": "días? (?:laborables?|hábil(?:es)?)",
        "every weekday0 to weekday4": "entre semana", "morning": "(?<=esta )mañana|(?<=cada )mañana|mañanas|temprano",
        "at morning": "(?:por|en|de) la mañana", "noon": "medio ?día", "afternoon": "tardes?",
        "at afternoon": "(?:por|en|de|a) la tarde", "night": "noches?", "at night": "(?:por|en|de|a) la noche",
        "at dawn": "(?:de|en) (?:la )?madrugada", "midnight": "medianoche", "am": r"a\.? ?m\.?", "pm": r"p\.? ?m\.?",
        "oclock": "en punto", "next": "próxim[oa]|que viene", "last": "pasad[oa]", "past": "últim[oa]s?",
        "this": "est[ea]", "in": "en|dentro de", "at": "(?:a|sobre|hacia|para) las?|las(?= \\d)", "before": "hace",
        "since": "desde|a partir del?", "until": "hasta", "to": "al?(?= \\d|(?: martes| miércoles| jueves| viernes))",
        "and": "y|con", "less": "menos", "minute": "min(?:utos?)?", "h": "horas?|hr?s?", "day": "días?",
        "week": "semanas?", "month": "mes(?:es)?", "year": "años?", "+0.5": "medi[ao]", "+0.25": "(?:un )?cuarto",
        "nth#": r"(?:el|día) \d\d?(?![\d/:-]|\.\d)",
        "every": "cada|tod[oa]s l[oa]s|los(?= lunes| martes| miércoles| jueves| viernes| sábados| domingos)",
        "maybe every day": "diariamente|a diario",
        "unclear": "o|excepto|salvo|entre(?= las?)|a primera hora|después de|antes de",
        "every nth#": r"(?:cada|todos los) \d\d? del? mes", "": "el|l[oa]s?|del?|al?|por",
    },
    "pt": {
        "day=-2": "anteontem", "day=-1": "ontem", "day=0": "hoje|n?esta(?= manhã| tarde| noite)", "day=1": "amanhã",
        "day=2": "depois de amanhã", "weekend": "fi(?:m|ns) de semana", "weekday0 to weekday4": "dias? út(?:il|eis)",
        "morning": "manhãs?|cedo", "at morning": "(?:d[ea]|pela) manhã(?: cedo)?", "noon": "meio[- ]dia",
        "afternoon": "tardes?", "at afternoon": "(?:d[ea]|à|pela) tarde", "evening": "noites?",
        "at evening": "(?:d[ea]|à|pela) noite", "at dawn": "d[ea] madrugada", "midnight": "meia[- ]noite",
        "next": "próxim[oa]|que vem", "last": "passad[oa]", "past": "últim[oa]s?", "this": "n?es[ts][ea]",
        "in": "em|daqui(?: a)?|dentro de", "at": "às|pelas|à(?= uma| 1| meia)|ao(?= meio)", "before": "há|para as",
        "ago": "atrás", "since": "desde|a partir de", "until": "até", "to": "a(?= terça| quarta| quinta| sexta)",
        "and": "e", "less": "menos", "minute": "min(?:utos?)?", "h": "horas?|hr?s?", "day": "dias?",
        "week": "semanas?", "month": "m[eê]s(?:es)?", "year": "anos?", "+0.5": "mei[ao]",
        "nth#": r"dia \d\d?(?![\d/:h-]|\.\d)|\d\d?º",
        "every": "(?:a )?cada|tod[oa]s?(?: [oa]s)?|(?:às|aos|n[ao]s)(?= (?:seg|ter|qua|qui|sex|sáb|dom)[a-z]+s)",
        "maybe every day": "diariamente", "unclear": "ou|exceto|entre|(?:depois|antes|no fim) d[aeo]",
        "": "n?[oa]s?|d[eoa]|ao|pela|dia(?= \\d)",
    },
    "fr": {
        "day=-2": "avant[- ]hier", "day=-1": "hier",
        "day=0": "aujourd'hui|ce(?= matin| midi| soir)|cet(?:te)?(?= après| nuit)", "day=1": "demain",
        "day=2": "après[- ]demain", "weekend": "week-?ends?", "weekday0 to weekday4": "jours? ouvr(?:é|able)s?",
        "morning": "matins?|matinée", "at morning": "du matin|tôt(?: le matin)?|dans la matinée", "noon": "midi",
        "afternoon": "après[- ]midis?", "at afternoon": "(?:de|dans) l'après[- ]midi", "evening": "soirs?|soirée",
        "at evening": "du soir|en soirée|dans la soirée", "night": "nuits?", "midnight": "minuit",
        "next": "prochaine?", "last": "derni(?:er|ère)|passée?", "past": "derni(?:er|ère)s", "this": "ce(?:tte)?",
        "in": "dans|d'ici", "at": "à|vers", "before": "il y a", "since": "depuis|à partir d[eu]",
        "until": "jusqu'(?:à|au)", "to": "au(?= \\d| mardi| mercredi| jeudi| vendredi)", "and": "et", "less": "moins",
        "minute": "min(?:utes?)?|mn", "h": "heures?|h", "day": "jours?|j", "week": "semaines?", "month": "mois",
        "year": "ans?|années?", "+0.5": "(?:une )?demie?-?", "+0.25": "(?:un )?quart", "+0.75": "trois quarts",
        "nth#": r"le \d\d?(?![\d/:h-]|\.\d|er)|(?:le )?1er",
        "every": "chaque|tou(?:te)?s les|les(?= [a-z]+dis| dimanches)", "every nth#": r"tous les \d\d? du mois",
        "maybe every day": "quotidiennement",
        "unclear": "ou|sauf|entre|en huit|en quinze|sur deux|après|avant|en (?:fin|début)", "": "l[ea']|les|d[eu']|au",
    },
    "de": {
        "morning": "früh|vormittag|(?:(?<=heute )|(?<=gestern )|(?<=tag )|(?<=woch )|(?<=jeden ))morgen",
        "at morning": "morgens|vormittags|am (?:morgen|vormittag)|in der früh|(?<=uhr )früh", "day=-2": "vorgestern",
        "day=-1": "gestern", "day=0": "heute", "day=1": "morgen", "day=2": "übermorgen", "weekend": "wochenende",
        "weekday0 to weekday4": "(?:werk|wochen|arbeits)tag|mo-fr", "noon": "mittag", "at noon": "mittags",
        "afternoon": "nachmittag", "at afternoon": "nachmittags|am nachmittag", "evening": "abend",
        "at evening": "abends|am abend", "night": "nacht", "at night": "nachts|in der nacht",
        "midnight": "mitternacht", "oclock": "uhr", "next": "(?:nächste|kommende)[nrs]?",
        "last": "(?:letzte|vorige|vergangene)[mnrs]?", "this": "diese[mnrs]?", "in": "in", "at": "um|gegen",
        "before": "vor", "past": "nach", "since": "seit|ab|von", "until": "bis", "and": "und",
        "to": "bis(?= (?:frei|donners)tag)", "minute": r"min(?:uten?|\.)?", "h": "h", "hour": r"stunden?|std\.?",
        "day": "tag(?:en?)?", "week": "wochen?", "month": "monat(?:en?|s)?", "year": "jahr(?:en?)?", "half_to": "halb",
        "+0.5": "(?:einer )?halben?(?<!halb)", "+0.25": "viertel", "+0.25 hour": "einer viertelstunde",
        "1.5": "anderthalb|eineinhalb", "nth#": r"\d\d?\.(?!\d)", "every": "jede[nrs]?|alle", "w2 other": "zweiten?",
        "every weekday0 to weekday4": "(?:werk|wochen)tags", "maybe every hour": "stündlich",
        "maybe every day": "täglich", "maybe every week": "wöchentlich", "maybe every month": "monatlich",
        "maybe every year": "jährlich", "unclear": "oder|zwischen|au(?:ß|ss)er|übernächste[nr]?|dreiviertel|späte?n?",
        "": "am|de[mnrs]|im",
    },
    "ja": {
        "day=-2": "一昨日|おととい", "day=-1": "昨日", "day=0": "今日|本日|きょう", "day=1": "明日|あした|あす",
        "day=2": "明後日|あさって", "day=0 morning": "今朝", "day=0 night": "今夜|今晩", "day=-1 night": "昨夜|昨晩",
        "week=-1": "先週", "week=0": "今週", "week=1": "来週", "week=2": "再来週", "month=-1": "先月",
        "month=0": "今月", "month=1": "来月", "year=-1": "去年|昨年", "year=0": "今年", "year=1": "来年",
        "weekend": "今?週末", "every weekday0 to weekday4": "毎?平日",
        # 朝 is the morning, and 朝食 is breakfast.
        "morning": "午前中?|朝(?![㐀-鿿](?<![一二三四五六七八九十]))", "noon": "正午|お?昼(?![食飯休寝ご])",
        "afternoon": "午後", "evening": "夕方",
        "night": "[夜晩](?![㐀-鿿ご](?<![一二三四五六七八九十]))|(?:深夜|夜中)(?=[\\d一二三十])",
        "oclock": "時(?:頃|ごろ)?", "next": "次の|今度の", "past": "過去|直近", "in": "あと", "later": "後",
        "ago": "前", "since": "から|以降", "until": "まで", "and": "と|・", "minute": "分間?",
        "hour": "時間|(?<=毎)時", "day": "日間?", "week": "週間?", "month": "[かヶカケヵ]月間?|(?<=毎)月",
        "year": "年間?", "+0.5": "半", "nth#": r"\d\d?日(?![間後前]|ごと|おき)", "every": "毎",
        "each": "ごと|毎(?=に)|(?<=[間分])おき", "every w2 week": "隔週", "unclear": r"おき|深夜|夜中|(?<=月)末|第\d",
        "": "の|に|は|今から",
    },
    "zh": {
        "day=-2": "前天", "day=-1": "昨天", "day=0": "今天", "day=1": "明天", "day=2": "[后後]天",
        "day=3": "大[后後]天", "day=0 morning": "今早", "day=0 evening": "今晚", "day=1 morning": "明早",
        "day=1 evening": "明晚", "day=-1 evening": "昨晚", "weekend": "[周週]末", "weekday0 to weekday4": "工作日",
        "week=-1": "上个?(?:(?=(?:[周週]|星期|礼拜)[一二三四五六日天末])|[周週]|星期)",
        "week=0": "(?:这个?|本)(?:(?=(?:[周週]|星期|礼拜)[一二三四五六日天末])|[周週]|星期)",
        "week=1": "下个?(?:(?=(?:[周週]|星期|礼拜)[一二三四五六日天末])|[周週]|星期)", "month=-1": "上个?月",
        "month=0": "(?:这个?|本)月", "month=1": "下个?月", "year=-1": "去年", "year=0": "今年", "year=1": "明年",
        "dawn": "凌晨", "morning": r"早上|早晨|一早|清晨|上午|早(?=[\d五六七八九十])", "noon": "中午",
        "afternoon": "下午", "evening": "傍晚|晚上|(?<=[每一二三四五六日天])晚(?![饭餐会点])", "night": "夜里|半夜",
        "midnight": "午夜", "oclock": "[点點]钟?整?|时", "past": "过去|最近", "in": "再?过", "later": "[以之]?[后後]",
        "ago": "[以之]?前", "since": "从|自|以来", "to": "[到至](?=[周週]?[二三四五六日])", "until": "到|至",
        "and": "和", "less": "差", "minute": "分[钟鐘]?", "hour": "小[时時]|钟头", "day": "天|(?<=每)日",
        "week": "[周週]|星期", "month": "月", "year": "年", "+0.5": "半", "+0.25": "一刻钟?", "+0.75": "三刻",
        "nth#": r"\d\d?[号號日]", "every": "每隔?", "unclear": "下下|每隔[一1]?[天日周]|(?<=月)(?:[底末初]|最后|第)",
        "": "的|在|[个個]",
    },
}  # fmt: skip
LANGUAGES = tuple(_SPELLINGS)

_COUNTED = [*range(1, 26), 30, 40, 45, 50]
_NUMBERS = {
    "en": "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty twenty.one twenty.two twenty.three twenty.four twenty.five "
    "thirty forty forty.five fifty",
    "es": "un[ao]? dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis "
    "diecisiete dieciocho diecinueve veinte veintiun[ao] veintidós veintitrés veinticuatro veinticinco "
    "treinta cuarenta cuarenta.y.cinco cincuenta",
    "pt": "uma? dois|duas três quatro cinco seis sete oito nove dez onze doze treze (?:qu|c)atorze quinze "
    "dez[ae]sseis dez[ae]ssete dezoito dez[ae]nove vinte vinte.e.uma? vinte.e.d(?:ois|uas) vinte.e.três "
    "vinte.e.quatro vinte.e.cinco trinta quarenta quarenta.e.cinco cinquenta",
    "fr": "une? deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize "
    "dix.sept dix.huit dix.neuf vingt vingt.et.une? vingt.deux vingt.trois vingt.quatre vingt.cinq "
    "trente quarante quarante.cinq cinquante",
    "de": "ein(?:s|e[mr]?)? zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn "
    "sechzehn siebzehn achtzehn neunzehn zwanzig einundzwanzig zweiundzwanzig dreiundzwanzig vierundzwanzig "
    "fünfundzwanzig drei(?:ß|ss)ig vierzig fünfundvierzig fünfzig",
}
_HAN_DIGITS = dict(zip("零〇一二两兩三四五六七八九", "0012223456789", strict=True))
_HAN = "[零〇一二两兩三四五六七八九十]{1,3}"
_AFTER_HOUR = r"(?:(?<=[\d ]h)|(?<=[時时点點]))"
# How numbers and dates are written in any language. Each is read from the text that it matched.
_FIGURES = {
    "date#": rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?(?!\d)|(?:\d{{4}} ?年 ?)?(?:\d\d?|{_HAN}) ?月 ?(?:\d\d?|{_HAN}) ?[日号號]",
    "months#": r"\d{4}(?:-\d\d(?![\d-])|年\d\d?月)",
    "pair#": r"\d\d?(?:/\d\d?(?:/(?:\d\d){1,2})?|[-.]\d\d?[-.](?:\d\d){1,2}|\.\d\d?\.)(?![\d/])",
    "20#": r"(?<=[a-z]-)\d\d(?![\d:])",  # The year of 5-Mar-24.
    ":#": rf"{_AFTER_HOUR}(?:(?:\d\d?|{_HAN})分[钟鐘]?|\d\d(?![\d個个])(?:min|m)?|"
    r"(?:[二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])(?![个起]))",
    "#": rf"\d{{1,4}}(?:[.,:]\d\d?){{0,2}}(?:(?<=:\d\d:\d\d)\.\d+)?(?![\d/])"
    rf"|{_HAN}(?=[時时点點分个個小日天周週星年かヶ])",
    "to": r"(?<=[\dmh])-(?=\d)(?<![a-z]{3}-)|[–~〜]",
    "": r"(?<=\d)t(?=\d)|(?<=\d)-(?=[a-z])|(?<=[a-z]{3})-(?=\d)",
}
# A word ends where no letter follows, nor "'s" or a hyphen and more of the word.
_WORD_END = r"(?:(?<![a-z])|(?![a-z]|'s|-[a-z]))"
_GAP = re.compile(r"[\s,、]*")
MOST_TERMS = 32


class Term(NamedTuple):
    name: str
    end: int  # Where its words end in the text.


def terms(plain: str, start: int, language: str) -> tuple[list[Term], int]:
    """Return the terms from a position up to the first word that says nothing of time, and where that begins."""
    names, pattern = _lexer(language)
    found: list[Term] = []
    for _ in range(MOST_TERMS):
        start = gap.end() if (gap := _GAP.match(plain, start)) else start
        ends = [end for _, end in match.regs[1:]] if (match := pattern.match(plain, start)) else []
        if (end := max(ends, default=0)) <= start:
            break
        name = names[ends.index(end)]
        if "#" in name:
            name = name.replace("#", _digits(plain[start:end], name))
        found += [Term(part, end) for part in name.split()]
        start = end
    return found, start


def plain_text(text: str) -> str:
    """Return a text folded, with each character in its place."""
    if text.isascii():
        return text.lower()
    return "".join(folded if len(folded := fold(character)) == 1 else character for character in text)


def _digits(spelled: str, name: str) -> str:
    spelled = re.sub(_HAN, lambda numeral: _from_han(numeral[0]), spelled)
    return spelled.replace(",", ".") if name == "#" else "-".join(re.findall(r"\d+", spelled))


def _from_han(numeral: str) -> str:
    digits = "".join(_HAN_DIGITS.get(character, character) for character in numeral)
    tens, ten, ones = digits.partition("十")
    return f"{tens or 1}{ones or 0}" if ten else digits


@cache
def _lexer(language: str) -> tuple[list[str], re.Pattern[str]]:
    """Return the terms, and a pattern with a group for each. The longest match counts, and then the earliest."""
    spelled = [*_SPELLINGS[language].items(), *_FIGURES.items(), *_calendar_words(language)]
    numbers = zip(_COUNTED, _NUMBERS.get(language, "").split(), strict=False)
    spelled += [(f"w{number}", word) for number, word in numbers]
    spelled += [(half, rf"(?<=\d){half}") for half in ("am", "pm")]
    groups = "".join(f"(?:(?=((?:{plain_text(pattern)}){_WORD_END})))?" for _, pattern in spelled)
    return [name for name, _ in spelled], re.compile(groups, re.ASCII)


def _calendar_words(language: str) -> list[tuple[str, str]]:
    locale = Locale(language)
    spelled = [
        (f"month{month}", re.escape(name.rstrip(".")) + r"\.?")
        for width in ("wide", "abbreviated")
        for month, name in locale.months["format"][width].items()
    ]
    for day, name in locale.days["format"]["wide"].items():
        short = locale.days["format"]["abbreviated"][day].rstrip(".")
        if language == "zh":
            numeral = "[日天]" if name[-1] == "日" else name[-1]
            listed = "(?<=[一二三四五六][、和到至])"  # 周一、三、五
            listed += "|(?:(?<=每周[一二三四])|(?<=每周[一二三][二三四]))(?![一]|.[点點十个])"  # 每周一三五
            spelled.append((f"weekday{day}", f"(?:[周週]|星期|礼拜|{listed}){numeral}"))
        elif language == "ja":
            spelled.append((f"weekday{day}", rf"{short}曜日?|\({short}\)|(?<=[週・]){short}(?=[・のに])"))
        else:
            stem = name.removesuffix("-feira")
            plural = f"{stem}s(?:[- ]feiras)?"
            spelled.append((f"weekday{day}", name.replace("-", "[- ]")))
            spelled.append((f"every weekday{day}" if language in ("en", "de") else f"weekday{day}", plural))
            spelled.append((f"maybe weekday{day}", rf"{stem}|{short}\.?"))
    if language == "de":  # Freitagabend
        parts = {
            "morning": "morgen|vormittag",
            "noon": "mittag",
            "afternoon": "nachmittag",
            "evening": "abend",
        }
        days = locale.days["format"]["wide"].items()
        spelled += [
            (f"weekday{n} {part}", f"{day}(?:{word})") for n, day in days for part, word in parts.items()
        ]
    return spelled
