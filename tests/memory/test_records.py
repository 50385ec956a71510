"""Every kind of memory declares its policy, and the code goes by it."""

import re
from dataclasses import MISSING, fields
from pathlib import Path

import pytest

from memory.records import KINDS, Memory, Policy, Turn
from memory.store import schema

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("base", [Memory, Turn])
def test_a_kind_that_declares_no_policy_is_refused(base):
    with pytest.raises(TypeError, match="Doodle must declare"):

        class Doodle(base):
            kind = "doodle"


@pytest.mark.parametrize("question", fields(Policy), ids=lambda field: field.name)
def test_each_question_of_a_policy_must_be_answered_and_is_read(question):
    assert question.default is question.default_factory is MISSING
    sources = (path.read_text("utf-8") for top in ("bot", "memory") for path in (ROOT / top).rglob("*.py"))
    assert any(re.search(rf"policy\.{question.name}\b", source) for source in sources)


@pytest.mark.parametrize("record", KINDS.values(), ids=KINDS)
def test_a_kind_can_be_stored_and_treated_as_it_declares(record):
    assert {field.name for field in fields(record)} <= set(schema.memories.c.keys())
    assert record is Turn or not record.policy.learned_from, "The learner reads only turns."
