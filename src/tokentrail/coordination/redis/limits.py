"""Sliding windows in Redis, by the server's own clock."""

import time
from contextlib import suppress
from operator import attrgetter

from tokentrail.coordination.redis.connection import Server
from tokentrail.coordination.shared_limits import PermitRequest, SharedLimiter
from tokentrail.model.errors import StoreError

_SHUN_SECONDS = 10
# KEYS: the pause, a list of when each permit leaves the window, and the leases by their end.
# ARGV: the fields of each PermitRequest. For each it answers the wait or, below zero, the permit that it gave.
_TAKE = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.ceil(time[2] / 1000)
local function whole(number) return string.format('%.0f', number) end
local function keep(key, ms)
  if redis.call('PTTL', key) < ms then redis.call('PEXPIRE', key, whole(ms)) end
end
local function count(window)
  redis.call('RPUSH', KEYS[2], whole(now + window))
  keep(KEYS[2], window)
end
while tonumber(redis.call('LINDEX', KEYS[2], 0) or now + 1) <= now do
  redis.call('LPOP', KEYS[2])
end
redis.call('ZREMRANGEBYSCORE', KEYS[3], 0, whole(now))
local answers = {}
for at = 1, #ARGV, 5 do
  local pause, allowed, window = tonumber(ARGV[at]), tonumber(ARGV[at + 1]), tonumber(ARGV[at + 2])
  local lease, held = ARGV[at + 3], window + tonumber(ARGV[at + 4])
  local answer = math.max(redis.call('PTTL', KEYS[1]), 0)
  if pause > answer then
    redis.call('SET', KEYS[1], 1, 'PX', ARGV[at])
    answer = pause
  end
  if allowed == 0 and lease ~= '0' then
    redis.call('ZREM', KEYS[3], lease)
    if window > 0 then count(window) end
    answer = 0
  elseif answer == 0 and allowed > 0 then
    local room = allowed - redis.call('ZCARD', KEYS[3])
    local blocking
    if room > 0 then
      blocking = redis.call('LINDEX', KEYS[2], -room)
    else
      blocking = math.min(now + window, redis.call('ZRANGE', KEYS[3], 0, 0, 'WITHSCORES')[2])
    end
    answer = -(now + window)
    if blocking then
      answer = math.max(blocking - now, 1)
    elseif lease ~= '0' then
      redis.call('ZADD', KEYS[3], whole(now + held), lease)
      keep(KEYS[3], held)
    else
      count(window)
    end
  end
  answers[#answers + 1] = answer
end
return answers
"""
_GIVE_BACK = """
for at = 1, #ARGV, 2 do
  if ARGV[at + 1] == '0' then
    redis.call('LREM', KEYS[1], -1, ARGV[at])
  else
    redis.call('ZREM', KEYS[2], ARGV[at + 1])
  end
end
return {}
"""


class RedisLimiter(SharedLimiter):
    """With several servers each keeps the window and each must give the permit: losing one forgets nothing.

    They are asked one after another, in the same order by every worker, and a permit that a later one refuses
    is given back. Otherwise their windows fill with permits that nobody got, and never open at the same time.
    """

    def __init__(self, servers: list[Server]) -> None:
        super().__init__()
        self._shunned_until = dict.fromkeys(sorted(servers, key=attrgetter("name")), 0.0)

    async def _answer(self, name: str, requests: list[PermitRequest]) -> list[int]:
        servers = [server for server, until in self._shunned_until.items() if until <= time.monotonic()]
        keys, waits = [f"pause:{name}", f"turns:{name}", f"leases:{name}"], [0] * len(requests)
        leases = [request.lease for request in requests]
        answered: dict[Server, list[int]] = {}
        faults = []
        for server in servers or self._shunned_until:
            # One that must wait asks for no more permits. A pause still goes to every server.
            requests = [
                PermitRequest(request.pause_ms) if wait else request
                for request, wait in zip(requests, waits, strict=True)
            ]
            try:
                answered[server] = await server.run(
                    _TAKE, keys, [field for request in requests for field in request]
                )
            except StoreError as fault:
                self._shunned_until[server] = time.monotonic() + _SHUN_SECONDS
                faults.append(fault)
            else:
                waits = list(map(max, waits, answered[server]))
        if not answered:
            raise faults[0]
        for server, answers in answered.items():
            given = zip(answers, leases, waits, strict=True)
            if unused := [
                each for permit, lease, wait in given if permit < 0 < wait for each in (-permit, lease)
            ]:
                with suppress(StoreError):
                    await server.run(_GIVE_BACK, keys[1:], unused)
        return waits
