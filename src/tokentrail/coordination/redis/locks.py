"""Redlock: a lock is ours while most of the servers say so. One server is the simplest case of it."""

import asyncio
from functools import partial
from typing import Literal

from tokentrail.concurrency.batcher import Batcher
from tokentrail.coordination.leases import LEASE_SECONDS, LeaseLocks
from tokentrail.coordination.redis.connection import Server, majority_of

Verb = Literal["claim", "release"]
Step = tuple[Verb, str, int]

# To renew is to claim again, which also puts a lock back on a server that restarted and forgot it.
_SCRIPT = """
local answers = {}
for at, key in ipairs(KEYS) do
  local verb, token = ARGV[2 * at], ARGV[2 * at + 1]
  local holder = redis.call('GET', key)
  answers[at] = 1
  if holder and holder ~= token then
    answers[at] = 0
  elseif verb == 'claim' then
    redis.call('SET', key, token, 'PX', ARGV[1])
  else
    redis.call('DEL', key)
  end
end
return answers
"""


class RedisLocks(LeaseLocks):
    def __init__(self, servers: list[Server], seconds: float = LEASE_SECONDS) -> None:
        super().__init__(seconds)
        # One line to each server, so that a release never overtakes its claim.
        self._lines: list[Batcher[Step, int]] = [Batcher(partial(self._send, server)) for server in servers]

    async def close(self) -> None:
        await super().close()
        for line in self._lines:
            await line.drained()

    async def _claim(self, name: str, token: int) -> bool:
        won = False
        try:
            won = await self._vote(("claim", name, token))
        finally:
            if not won:  # Some of the servers may have granted it.
                for line in self._lines:
                    line.ask(("release", name, token)).cancel()
        return won

    async def _extend(self, name: str, token: int) -> bool:
        return await self._vote(("claim", name, token))

    async def _release(self, name: str, token: int) -> None:
        await self._vote(("release", name, token))

    async def _vote(self, step: Step) -> bool:
        """Returns once the outcome is certain, so that a minority of dead servers delays no one."""
        if len(self._lines) == 1:
            return bool(await self._lines[0].ask(step))
        needed, granted, answered = majority_of(self._lines), 0, 0
        waiting = {line.ask(step) for line in self._lines}
        fault: BaseException | None = None
        try:
            while waiting and granted < needed:
                if answered >= needed and granted + len(waiting) < needed:
                    break
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for answer in done:
                    if answer.exception():
                        fault = answer.exception()
                    else:
                        answered += 1
                        granted += answer.result()
        finally:
            for answer in waiting:
                if not answer.cancel():
                    answer.exception()
        if fault and answered < needed:
            raise fault
        return granted >= needed

    async def _send(self, server: Server, steps: list[Step]) -> list[int]:
        arguments: list[str | int] = [int(self._seconds * 1000)]
        for verb, _, token in steps:
            arguments += [verb, token]
        return await server.run(_SCRIPT, [f"lock:{name}" for _, name, _ in steps], arguments)
