"""Carries people's and admins' choices over a restore, so that it undoes no forgetting.

`read` takes them from the database that is about to be replaced, and `repeat` applies them to the restored one.
"""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, MetaData, Table, delete, insert, or_, select, update

from memory import reminders
from memory.erasure import removal
from memory.erasure.echoes import Echoes
from memory.records import Fact, Reach, Role
from memory.store import facts, jobs, marks, memories, people, schema, tellings, turns, withdrawals
from memory.store.database import Sql, Transaction, Values, in_batches
from memory.store.memories import columns, ids_among, ids_where

_WIDTH = {Reach.DIRECT: 0, Reach.PLACE: 1, Reach.USUAL: 2, Reach.EVERYWHERE: 3, Reach.SPACE: 3}


class Choices(NamedTuple):
    """What a database holds that must outlive it. None of it is a message's or a fact's text."""

    install: str | None
    withdrawals: Sequence[Values]
    tombstones: Sequence[Values]
    people: Sequence[Values]
    spaces: Sequence[Values]
    channels: Sequence[Values]
    audit: Sequence[Values]
    context: set[str]  # The uids of its context messages.


class Changes(NamedTuple):
    """Counts of what the backup holds and was withdrawn since."""

    erased: int
    edited: int
    narrowed: int
    reminders: int
    same_install: bool  # If not, the replaced database may never have known of the backup's memories.


class _Plan(NamedTuple):
    erased: set[int]  # By the record, which also lists all that went with them.
    edited: set[int]  # Those of `erased` that got a new wording.
    unrecorded: set[int]  # Known only from a tombstone or a /forget all.
    corrected: set[int]  # Messages that told a fact which its owner then edited.
    narrowed: dict[int, Reach]
    trimmed: set[int]
    reminders: set[str]
    held: set[str]  # The uids in the record that the backup holds.

    def changes(self, *, same_install: bool) -> Changes:
        erased = (self.erased | self.unrecorded) - self.edited
        return Changes(len(erased), len(self.edited), len(self.narrowed), len(self.reminders), same_install)


def read(connection: Connection) -> Choices | None:
    """Return the choices in a database of any revision, without changing it, or None if it was never used."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name in schema.metadata.tables)
    if not {"memories", "claims"} <= found.tables.keys():
        return None

    def rows(table: Table, *where: Any) -> list[Values]:
        if (there := found.tables.get(table.name)) is None:
            return []
        known = select(*(column for column in there.c if column.name in table.c)).where(*where)
        return [dict.fromkeys(table.c.keys()) | row._asdict() for row in connection.execute(known)]

    stored = found.tables["memories"]
    context = connection.execute(select(stored).where(stored.c.role == Role.CONTEXT)).all()
    choices = Choices(
        install=_install({row["name"]: row["value"] for row in rows(schema.marks)}),
        withdrawals=rows(schema.withdrawals),
        tombstones=rows(schema.claims, found.tables["claims"].c.memory_id.is_(None)),
        people=rows(schema.people),
        spaces=rows(schema.spaces),
        channels=rows(schema.channels),
        audit=rows(schema.audit),
        context=set(map(withdrawals.uid_of, context)),
    )
    return choices if any(choices[1:]) else None


async def repeat(transaction: Transaction, choices: Choices | None, *, exact: bool) -> Changes | None:
    """Apply the choices to a restored backup, and count the changes. With `exact`, only count them."""
    install = _install({row.name: row.value for row in await transaction.fetch(select(schema.marks))})
    await marks.put(transaction, "install", install)
    await marks.put(transaction, "store", None)  # A new store id makes the next start rebuild the index.
    if choices is None:
        return None
    same_install = install is not None and install == choices.install
    plan = await _make_plan(transaction, choices, same_install=same_install)
    # The record goes on, because another backup may hold what this one lacks.
    await _keep_record(transaction, [w for w in choices.withdrawals if not (exact and w["uid"] in plan.held)])
    if not exact:
        await _narrow(transaction, plan)
        await _erase(transaction, plan)
        for batch in in_batches(choices.tombstones):
            await transaction.execute(transaction.upsert(schema.claims).on_conflict_do_nothing(), batch)
        await _keep_pauses(transaction, choices.people, same_install=same_install)
        await _keep_blocks(transaction, choices.spaces, same_install=same_install)
        await _keep_modes(transaction, choices.channels, same_install=same_install)
        await _keep_audit(transaction, choices.audit)
    return plan.changes(same_install=same_install)


def _install(marked: Mapping[str, str]) -> str | None:
    """Return an install's id: its first store id, which a restore keeps under another name."""
    return marked.get("install") or marked.get("store")


async def _make_plan(sql: Sql, choices: Choices, *, same_install: bool) -> _Plan:
    record = {row["uid"]: row for row in choices.withdrawals}
    ended = {row.id for row in await sql.fetch(select(schema.reminders.c.id))} & record.keys()
    plan = _Plan(set(), set(), set(), set(), {}, set(), ended, set(ended))
    for row in await sql.fetch(select(*withdrawals.NAMING, columns.reach, columns.role)):
        uid = withdrawals.uid_of(row)
        # Trimmed context has no record, and may have been purged or forgotten had it stayed.
        if same_install and row.role == Role.CONTEXT and uid not in choices.context:
            plan.trimmed.add(row.id)
        if not (withdrawal := record.get(uid)):
            continue
        plan.held.add(uid)
        if withdrawal["edited"]:
            (plan.edited if withdrawal["erased"] else plan.corrected).add(row.id)
        if withdrawal["erased"]:
            plan.erased.add(row.id)
        elif withdrawal["reach"] and _WIDTH[withdrawal["reach"]] < _WIDTH[row.reach]:
            plan.narrowed[row.id] = Reach(withdrawal["reach"])
    if same_install:
        plan.unrecorded.update(await _erased_without_record(sql, choices) - plan.erased)
        for person in choices.people:
            if await _forgot_all_since(sql, person):
                plan.reminders.update(one.id for one in await reminders.of_person(sql, person["key"]))
    return plan


async def _erased_without_record(sql: Sql, choices: Choices) -> set[int]:
    """Return what was erased before there was a record, or while another restore had left it out."""
    dead = {(row["channel"], row["message_id"]) for row in choices.tombstones}
    claimed = await sql.fetch(select(schema.claims).where(schema.claims.c.memory_id.is_not(None)))
    ids = {row.memory_id for row in claimed if (row.channel, row.message_id) in dead}
    for person in choices.people:
        if await _forgot_all_since(sql, person):
            theirs = (one == person["key"] for one in (columns.owner, columns.answers, columns.saved_by))
            ids.update(await ids_where(sql, or_(*theirs)))
    return ids


async def _forgot_all_since(sql: Sql, person: Values) -> bool:
    if not person["forgot_all_at"]:
        return False
    _, before = await people.last_withdrawal(sql, person["key"])
    return bool(person["forgot_all_at"] > (before or 0))


async def _keep_record(transaction: Transaction, record: Sequence[Values]) -> None:
    for column in ("erased", "edited", "reach"):
        by_value = defaultdict(list)
        for row in record:
            if row[column]:
                by_value[row[column]].append(row["uid"])
        for value, uids in by_value.items():
            await withdrawals.record(transaction, uids, **{column: value})


async def _narrow(transaction: Transaction, plan: _Plan) -> None:
    """Narrow again. A message that still waits to be learned from passes its reach on to its facts."""
    for reach in set(plan.narrowed.values()):
        for batch in in_batches(one for one, narrowed in plan.narrowed.items() if narrowed is reach):
            await memories.change(transaction, columns.id.in_(batch), reach=reach)
    told = await tellings.in_turns(transaction, plan.narrowed)
    for batch in in_batches({one.fact_id for one in told}):
        await memories.mark(transaction, batch, quote_stays=True)


async def _erase(transaction: Transaction, plan: _Plan) -> None:
    # Or the wording that was corrected would be learned again.
    for batch in in_batches(plan.corrected):
        await memories.mark(transaction, batch, to_learn=None, unlearned=None, replaced_at=time.time())
    # A fact that outlives its message may have been told in the very sentence that was forgotten.
    quoting = await ids_among(transaction, columns.turn_id, plan.erased | plan.unrecorded)
    for batch in in_batches(quoting):
        await memories.mark(transaction, batch, quote=None)
    replacers = columns.id.in_(select(columns.replaced_by).where(columns.replaced_by.is_not(None)))
    taken_back = plan.erased - plan.edited
    for fact_id in sorted(
        await ids_among(transaction, columns.id, taken_back, columns.kind == Fact.kind, replacers)
    ):
        await facts.hand_back(transaction, fact_id)
    await removal.erase(transaction, plan.erased, 0, Echoes(plan.erased, turns.LAST_ID))
    await removal.retract(transaction, plan.unrecorded, 0)
    await removal.drop_context(transaction, plan.trimmed)
    for ids in in_batches(plan.reminders):
        await reminders.remove(transaction, ids, 0)


async def _keep_pauses(transaction: Transaction, rows: Sequence[Values], *, same_install: bool) -> None:
    restored = {row.key: row._asdict() for row in await transaction.fetch(select(schema.people))}
    for row in rows:
        old = restored.get(row["key"], {})
        kept = {
            name: max(row[name], old.get(name) or 0)
            for name in ("paused_at", "forgot_all_at", "facts_numbered")
            if row[name] and (same_install or name != "facts_numbered")
        }
        if row["remembering"] is not None and (row["paused_at"] or 0) >= (old.get("paused_at") or 0):
            kept["remembering"] = row["remembering"]
        if same_install and (row["forgot_all_at"] or 0) > (old.get("forgot_all_at") or 0):
            kept |= dict.fromkeys(people.PREFERENCES)
        if any(old.get(name) != value for name, value in kept.items()):
            await people.update(transaction, row["key"], **kept)


async def _keep_blocks(transaction: Transaction, rows: Sequence[Values], *, same_install: bool) -> None:
    for row in rows:
        # That another install never set these is no choice to clear them.
        if kept := {name: row[name] for name in ("block", "local_only") if same_install or row[name]}:
            new = transaction.upsert(schema.spaces).values(key=row["key"], **kept)
            await transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=kept))
        blocked = [one for one in (row["block"] or "").split() if one.startswith("person:")]
        await jobs.enqueue(transaction, jobs.TRACE, [one.removeprefix("person:") for one in blocked])


async def _keep_modes(transaction: Transaction, rows: Sequence[Values], *, same_install: bool) -> None:
    """Keep each channel's mode, and its access, since one that has turned private or external stays so."""
    table = schema.channels
    restored = {row.key: row for row in await transaction.fetch(select(table))}
    for row in rows:
        if not (old := restored.get(row["key"])):
            await transaction.execute(insert(table), {**row, "persona": None, "has_space_notes": None})
            continue
        names = ["mode", "mode_since"] if same_install or row["mode"] else []
        if same_install and row["era"] >= old.era:
            names += ["access", "era", "turned_external_at"]
        if kept := {name: row[name] for name in names if row[name] != getattr(old, name)}:
            await transaction.execute(update(table).where(table.c.key == old.key).values(**kept))
        if "mode" in kept:  # It was asked for under the earlier mode.
            await transaction.execute(delete(schema.backfills).where(schema.backfills.c.channel == old.key))


async def _keep_audit(transaction: Transaction, rows: Sequence[Values]) -> None:
    names = ("at", "space", "actor", "change")
    restored = [row._asdict() for row in await transaction.fetch(select(schema.audit))]
    ordered = [*sorted(restored, key=lambda row: row["id"]), *sorted(rows, key=lambda row: row["id"])]
    entries = dict.fromkeys(tuple(row[name] for name in names) for row in ordered)
    await transaction.execute(delete(schema.audit))
    for batch in in_batches(sorted(entries, key=lambda entry: entry[0])):
        await transaction.execute(insert(schema.audit), [dict(zip(names, one, strict=True)) for one in batch])
