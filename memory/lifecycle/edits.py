"""Carries the current version of each message, fact and note that was edited since a backup over its restore."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, insert, or_, select, update

from memory.records import Fact, Note, Turn
from memory.store import claims, jobs, memories, schema
from memory.store.database import Transaction, Values, in_batches
from memory.store.memories import columns

_tellings = schema.tellings.c


class Versions(NamedTuple):
    """What may be a later version of something in a backup, with the ids of the database that is replaced."""

    memories: Sequence[Values]  # Facts, notes and edited messages.
    tellings: Sequence[Values]


async def carry_over(
    transaction: Transaction,
    versions: Versions,
    restored_ids: Mapping[int, int],
    *,
    erased: Collection[int],
    corrected: Collection[int],
) -> set[int]:
    """Put their current version beside each of the `erased` memories that has one, and return those that had.

    `restored_ids` gives the restored id for each replaced one. The facts that an edited or `corrected` message tells
    come along, since it will not be learned from again.
    """
    ids = dict(restored_ids)
    outdated = {
        _identity(row._asdict()): row._asdict()
        for batch in in_batches(erased)
        for row in await transaction.fetch(select(schema.memories).where(columns.id.in_(batch)))
    }
    missing = [row for row in versions.memories if row["id"] not in ids]
    pairs = [(row, outdated[_identity(row)]) for row in missing if _identity(row) in outdated]
    for row, old in pairs:
        ids[row["id"]] = await _replace(transaction, old, row)
    retold = {*corrected, *(ids[row["id"]] for row, _ in pairs)}
    told = {one["fact_id"] for one in versions.tellings if ids.get(one["turn_id"]) in retold}
    for row in missing:
        if row["id"] in told and row["id"] not in ids:
            ids[row["id"]] = await _insert(transaction, row)
    await _link(transaction, versions, ids, ids.keys() - restored_ids.keys())
    return {old["id"] for _, old in pairs}


def _identity(row: Values) -> tuple[object, ...]:
    """Return what every version of a memory shares."""
    if row["kind"] == Fact.kind:
        return Fact.kind, row["owner"], row["number"]
    return row["kind"], row["channel"], row["source"] or row["first_id"] or row["id"]


async def _replace(transaction: Transaction, old: Values, row: Values) -> int:
    # Its place in the conversation and in the summaries is the backup's.
    placed = {name: old[name] for name in ("parent_id", "slot", "summarised", "to_summarise")}
    if old["kind"] in (Turn.kind, Note.kind):
        placed["first_id"] = old["first_id"] or old["id"]
    new_id = await _insert(transaction, {**row, **placed})
    its_tellings = or_(_tellings.fact_id == old["id"], _tellings.turn_id == old["id"])
    await transaction.execute(delete(schema.tellings).where(its_tellings))
    await memories.repoint(transaction, old["id"], new_id)
    if old["kind"] == Turn.kind:
        await claims.attach(transaction, row["channel"], row["source"], new_id)
        asked = update(schema.reminders).where(schema.reminders.c.turn_id == old["id"])
        await transaction.execute(asked.values(turn_id=new_id))
    if row["to_learn"]:
        await jobs.enqueue(transaction, jobs.LEARN, [f"{row['owner']} {row['channel']}"])
    return new_id


async def _insert(transaction: Transaction, row: Values) -> int:
    values = {name: value for name, value in row.items() if name not in ("id", "turn_id", "replaced_by")}
    return int((await transaction.fetch(insert(schema.memories).returning(columns.id), values))[0].id)


async def _link(
    transaction: Transaction, versions: Versions, ids: Mapping[int, int], carried: set[int]
) -> None:
    """Tie what was carried over to its messages, facts and replacements, as far as those are there."""
    for one in versions.tellings:
        if one["fact_id"] in ids and not carried.isdisjoint([one["fact_id"], one["turn_id"]]):
            turn_id = ids.get(one["turn_id"])
            words = {} if turn_id else {"text": None, "quote": None}
            moved = {**one, **words, "fact_id": ids[one["fact_id"]], "turn_id": turn_id}
            # Its position counts in the replaced database's ids.
            moved["position"] = min(one["position"], turn_id or moved["fact_id"])
            await transaction.execute(insert(schema.tellings), moved)
    for row in versions.memories:
        if row["id"] in carried:
            new_id, replaced_by = ids[row["id"]], ids.get(row["replaced_by"])
            replaced_at = row["replaced_at"] if replaced_by or not row["replaced_by"] else None
            links = {
                "turn_id": ids.get(row["turn_id"]),
                "replaced_by": replaced_by,
                "replaced_at": replaced_at,
            }
            await memories.mark(transaction, [new_id], **links)
    for new_id in (ids[one] for one in carried):
        # A fact that outlives the sentence which told it does not keep that sentence.
        still_told = select(_tellings.fact_id).where(_tellings.turn_id == new_id)
        untold = update(schema.memories).where(columns.turn_id == new_id, columns.id.not_in(still_told))
        await transaction.execute(untold.values(turn_id=None, quote=None))
