"""Remembers what `prune --account` removed, so that the refresh does not store it again."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import sha256

from msgspec.structs import replace

from tokentrail.model.objects import Account, AnyObject, ObjectType, Venue
from tokentrail.model.times import from_ms, to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.store.base import Store
from tokentrail.store.query import Range, Upsert
from tokentrail.store.tables import KEY_VALUES, LINKS

Named = tuple[ObjectType, str]


async def remember_pruned(store: Store, type: ObjectType, keys: Iterable[str], at: datetime) -> None:
    await store.write(
        [Upsert(KEY_VALUES, KeyValue(key=_state_key((type, key)), value=to_ms(at))) for key in keys]
    )


async def without_pruned(store: Store, objects: Sequence[AnyObject], asked: AnyObject) -> list[AnyObject]:
    """What may be stored of the reply to a read of `asked`. A token that linked that later lifts the bar too."""
    named = {_state_key(each): each for found in objects for each in _itself_and_creator(found)}
    barred = set()
    for key, note in (await store.get_many(KEY_VALUES, named.keys())).items():
        at = from_ms(note.value)
        if not any([await _linked_after(store, each, at) for each in (named[key], (asked.type, asked.key))]):
            barred.add(named[key])
    kept: list[AnyObject] = []
    for found in objects:
        if barred.isdisjoint(_itself_and_creator(found)):
            kept.append(found)
        elif isinstance(found, Venue):
            kept.append(replace(found, creator=None))
    return kept


def _itself_and_creator(found: AnyObject) -> list[Named]:
    if isinstance(found, Account) or not found.creator:
        return [(found.type, found.key)]
    return [(found.type, found.key), ("account", found.creator)]


async def _linked_after(store: Store, named: Named, at: datetime) -> bool:
    where = {"object": named[1], "type": named[0], "linked_at": Range(gt=at)}
    return bool(await store.values(LINKS, ["mint"], where, limit=1))


def _state_key(named: Named) -> str:
    """A digest, since a key may spell a handle."""
    return "pruned:" + sha256(":".join(named).encode(errors="replace")).hexdigest()[:32]
