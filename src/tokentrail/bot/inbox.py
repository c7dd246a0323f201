"""Questions wait in the store from before Telegram is told that they came until they are answered."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from tokentrail.bot.updates import Question
from tokentrail.model.times import to_ms
from tokentrail.model.working_state import KeyValue
from tokentrail.recording.context import Context
from tokentrail.store.query import Delete, InsertIfAbsent, Op, Upsert, beginning
from tokentrail.store.tables import KEY_VALUES

_REMEMBER = timedelta(days=2)
"""Telegram repeats an update for 24 hours at most."""
_GIVE_UP = timedelta(days=1)


class Waiting(msgspec.Struct):
    question: Question
    replies: list[str] | None = None
    """The messages still to send, once the first of several has gone."""


class Inbox:
    def __init__(self, context: Context, bot: str) -> None:
        self._context = context
        self._store = context.store
        self._due, self._seen = f"bot:{bot}:due:", f"bot:{bot}:seen:"

    async def add(self, questions: Sequence[Question]) -> None:
        """Skips those that were added before. A chat that is not ours gets one answer a minute."""
        now, ours = self._context.clock(), self._context.settings.telegram_chats
        minute = f"minute {to_ms(now) // 60_000}"
        ids = {f"{self._seen}{each.chat}:{each.message}": each for each in questions}
        limits = {id: f"{self._seen}{q.chat}:{minute}" for id, q in ids.items() if q.chat not in ours}
        seen = set(await self._store.get_many(KEY_VALUES, [*ids, *limits.values()]))
        ops: list[Op] = []
        for id, question in ids.items():
            marks = {id, limits.get(id, id)}
            if not marks & seen:
                # A stranger's words are not kept.
                kept = msgspec.structs.replace(question, text="") if id in limits else question
                ops.append(InsertIfAbsent(KEY_VALUES, self._row(Waiting(kept))))
            # Last, so that without transactions a crash loses no question.
            ops += [
                InsertIfAbsent(KEY_VALUES, KeyValue(key=mark, value=True, expires_at=now + _REMEMBER))
                for mark in marks - seen
            ]
            seen |= marks
        if ops:
            await self._store.write(ops)

    async def chats(self) -> set[int]:
        """Those with a question that waits."""
        keys = await self._store.values(KEY_VALUES, ["key"], {"key": beginning(self._due)})
        return {int(key.split(":")[-2]) for (key,) in keys}

    async def first(self, chat: int) -> Waiting | None:
        rows = await self._store.find(KEY_VALUES, {"key": beginning(f"{self._due}{chat}:")}, ["key"], 1)
        return msgspec.json.decode(rows[0].value, type=Waiting) if rows else None

    async def leave(self, question: Question, replies: list[str]) -> None:
        """Notes what is still to be sent. With nothing, the question is done."""
        row = self._row(Waiting(question, replies))
        await self._store.write(
            [Upsert(KEY_VALUES, row) if replies else Delete(KEY_VALUES, {"key": row.key})]
        )

    def _row(self, waiting: Waiting) -> KeyValue:
        return KeyValue(
            key=f"{self._due}{waiting.question.chat}:{waiting.question.message:012}",
            value=msgspec.json.encode(waiting).decode(),
            expires_at=self._context.clock() + _GIVE_UP,
        )
