"""Compiles a statement once for SQLite's own driver, so that running it takes no SQLAlchemy."""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Executable
from sqlalchemy.dialects import sqlite

from memory.store.database import Rows, Values


class Plan(NamedTuple):
    """A compiled statement. Its parameters go by position, since SQLite finds each name by a scan of them all."""

    sql: str
    pick: Callable[[Values], Sequence[Any]]  # Takes each parameter's value. A list counts as one.
    lists: list[tuple[int, int]]  # The position and padded size of each, the last first.
    defaults: dict[str, Any]
    make_row: Callable[[Iterable[Any]], Any]

    def parameters(self, values: Values) -> list[Any]:
        parameters = list(self.pick({**self.defaults, **values} if self.defaults else values))
        for position, size in self.lists:
            # Padded with a repeat, which changes no match, so that few sizes need compiling.
            given = parameters[position] or [None]
            parameters[position : position + 1] = given + given[:1] * (size - len(given))
        return parameters


def fetch(driver: sqlite3.Connection, statement: Executable, values: Values | None) -> Rows:
    plan, parameters = prepare(statement, values or {})
    return list(map(plan.make_row, driver.execute(plan.sql, parameters).fetchall()))


def prepare(statement: Executable, values: Values) -> tuple[Plan, list[Any]]:
    sizes = tuple([_padded(len(v)) if isinstance(v, list) else None for v in values.values()])
    plan = _plan(statement, tuple(values), sizes)
    return plan, plan.parameters(values)


def _padded(size: int) -> int:
    return 1 if size <= 1 else (size + 15) // 16 * 16


@lru_cache(1000)
def _plan(statement: Any, names: tuple[str, ...], sizes: tuple[int | None, ...]) -> Plan:
    blanks = {name: None if size is None else [None] * size for name, size in zip(names, sizes, strict=True)}
    compiled, row_type = _compile(statement, names)
    state = compiled.construct_expanded_state(blanks)
    parts_of = {name: parts for name, parts in state.parameter_expansion.items() if name in blanks}
    list_of = {part: name for name, parts in parts_of.items() for part in parts}
    order = [
        list_of.get(name, name)
        for name in state.positiontup
        if name not in list_of or name == parts_of[list_of[name]][0]
    ]
    lists = [(position, len(parts_of[name])) for position, name in enumerate(order) if name in parts_of]
    defaults = {name: state.parameters[name] for name in order if name not in blanks}
    # Newer SQLite, such as SQLCipher's, compiles a statement again at each run if a bare parameter is its limit.
    sql = state.statement.replace("LIMIT ?", "LIMIT 0 + ?")
    pick = itemgetter(*order) if len(order) > 1 else lambda values: [values[name] for name in order]
    return Plan(sql, pick, lists[::-1], defaults, partial(tuple.__new__, row_type))


@lru_cache(300)
def _compile(statement: Any, names: tuple[str, ...]) -> tuple[Any, Any]:
    compiled = statement.compile(dialect=sqlite.dialect(), column_keys=list(names))
    return compiled, namedtuple("Row", list(getattr(statement, "exported_columns", {}).keys()))
