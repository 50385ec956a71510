"""Matters that are not learned automatically. Diets, allergies, fitness goals and budgets are not among them."""

import re

from bot.settings import Settings

_SENSITIVE = re.compile(
    r"""\b(?:
    diagnos | diabet | cancer | tumou?r | hiv\b | aids\b | asthma | epilep | arthritis | dementia
    | alzheimer | parkinson
    | depress(?:ion|ed|ant) | anxiety | bipolar | schizo | adhd | autis | ptsd | ocd\b | anorexi
    | bulimi | disorder
    | disease | syndrome | illness | chronic | migraine | hypertension | blood\ pressure | crohn
    | sclerosis | lupus
    | disabilit | pregnan | miscarr | abortion | ivf\b | surgery | chemo | therap(?:y|ist) | psychiatr | rehab\b
    | addict(?:ion)?\b | alcoholic\b(?!\ (?:drink|bever)) | suicid | medicat | meds\b | prescri
    | antidepress | insulin | pills?\b | \d+\ ?mg\b
    | \w+(?:statin|oxetine|traline|azepam|azolam|opril|formin|cillin|olol|lopram|thyroxine)\b
    | adderall | prozac | xanax | ozempic
    | salar(?:y|ies) | income | wages?\b | paycheck | net\ worth
    | (?:earn|earns|make|makes|paid)\ (?:about\ |around\ |over\ )?(?:[$€£]\d|\d[\d,.]*(?:k\b
    |\ ?(?:dollars|euros|pounds|a\ (?:year|month))))
    | debts?\b | owes?\b | loans?\b | mortgage | bankrupt | overdra | credit\ (?:score|card)
    | in\ (?:my\ )?savings
    | (?:bank\ )account | account\ (?:number|balance) | iban\b | routing\ number | sort\ code
    | pin\ (?:is|code|number) | password
    | social\ security | ssn\b | passport\ number | tax\ id
    | gay\b | lesbian | bisexual | transgender | sexual | criminal\ record | convicted | undocumented
    | immigration\ status
    | religio | muslim | christian\b(?!\ [A-Z]) | jewish | catholic | hindu | buddhist | atheist
    | vot(?:e|es|ed)\ for
    ) | \[(?:secret|card\ number)\] | 糖尿病 | 癌 | 抑郁 | 诊断 | 工资 | 收入 | 欠债 | 年収 | 借金""",
    re.IGNORECASE | re.VERBOSE,
)
_ORDINARY = re.compile(
    r"\b(?:allerg(?:ic|y) to|name is|name's|call me|named) \w+|cillin allergy", re.IGNORECASE
)


def is_sensitive(text: str) -> bool:
    """Return whether it names a sensitive matter. A drug allergy and the name Christian do not count."""
    return bool(_SENSITIVE.search(_ORDINARY.sub(" ", text)))


def allowed(settings: Settings, platform: str) -> bool:
    """Return whether sensitive matters may be learned. Discord's developer policy forbids it."""
    return settings.learn_sensitive and platform != "discord"
