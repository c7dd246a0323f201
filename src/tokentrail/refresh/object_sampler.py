"""Reads one stored object again, and stores what the reply says of it and of those that came with it."""

from datetime import datetime
from functools import partial

from msgspec.structs import replace

from tokentrail.concurrency.pool import for_each
from tokentrail.model.errors import MaybeGoneError, NoSuchNameError
from tokentrail.model.merge import Merged, merge
from tokentrail.model.objects import Account, AnyObject, Content
from tokentrail.model.retries import Scope
from tokentrail.model.route import Route
from tokentrail.model.status import GONE, Status
from tokentrail.model.working_state import Read, Sighting
from tokentrail.net.replay_time import after
from tokentrail.platforms.provider_chain import platform_of
from tokentrail.platforms.routing import route as route_value
from tokentrail.platforms.write_plan import claim_of
from tokentrail.recording.identity import join_inferred
from tokentrail.recording.link_entries import route_of
from tokentrail.recording.object_writes import object_ops
from tokentrail.recording.recorder import Recorder
from tokentrail.recording.target_read import ReadResult, read_target
from tokentrail.refresh.ownership import judge_again
from tokentrail.refresh.pruned import without_pruned
from tokentrail.refresh.sample_merge import merge_sample
from tokentrail.refresh.task import RefreshTask, TaskOf, TaskResult
from tokentrail.store.base import until_no_conflict
from tokentrail.store.query import Delete, InsertIfAbsent, OneOf, Op, Upsert
from tokentrail.store.tables import CHANGES, ENTRIES, LINKS, OBJECTS, READS

_DEAD_SITES = Scope(statuses=frozenset({Status.NOT_FOUND}), platform="web")
_MAX_REOPENED = 200
_MAX_LINKED_AS = 3


class ObjectSampler:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._context = recorder.context

    async def sample(self, task: RefreshTask, stored: AnyObject, task_of: TaskOf) -> TaskResult:
        url = platform_of(stored.platform).refresh_url(stored)
        route = route_value(url) if url else None
        if not isinstance(route, Route) or route.platform != stored.platform:
            return TaskResult("unreadable")
        context = self._context
        if not await without_pruned(context.store, [stored], stored):
            return TaskResult("unreadable")
        if isinstance(stored, Account) and not route.handle:
            route = replace(route, handle=stored.handle)  # For providers that know no ids.
        outcome = await self._read(route, stored)
        by_id = platform_of(stored.platform).route_by_id
        if by_id and isinstance(stored, Account) and _only_its_name_is_gone(stored, route, outcome):
            outcome = await self._read(route := by_id(stored), stored)
        if stored.platform == "web" and outcome.read.status in GONE:
            # A site may redirect to a new landing page and drop the one that was stored.
            linked = await self._linked_routes(stored)
            for other_route in linked:
                if _address(other_route) == _address(route):
                    continue
                if (again := await self._read(other_route, stored)).read.status in GONE:
                    continue
                if len(linked) > 1:
                    return TaskResult("refused", "the page is gone, but a link that led to it is not")
                route, outcome = other_route, again
        read = outcome.read
        kept = await without_pruned(context.store, outcome.objects, stored)
        if outcome.objects and not (kept and _same(kept[0], outcome.objects[0])):
            return TaskResult("unreadable")  # Only the reply showed that it is a pruned account's.
        outcome = replace(outcome, objects=kept)
        if _only_its_name_is_gone(stored, route, outcome):
            return TaskResult("refused", "its name is gone, which may be a rename")
        if isinstance(outcome.failure, MaybeGoneError):
            await context.store.write([Upsert(READS, read)])
            return TaskResult("doubted", read.reason)
        own = _own_in(outcome, stored)
        answered = own is not None and read.status in (Status.OK, *GONE)
        if own is None and (read.status is not Status.OK or read.moved_to):
            return _unanswered(outcome)

        others = (
            [each for each in outcome.objects if not _same(each, stored)] if _stands(outcome, own) else []
        )
        tasks = [task] if answered else []
        for each in others:
            if (other := await task_of(each)) and not other.taken and _serves(each, other.stored):
                other.taken = True
                tasks.append(other)
        objects = [own, *others] if own else others
        changes = await until_no_conflict(partial(self._write, read, objects, tasks))
        await join_inferred(context, read.sightings)
        for served in tasks:
            changes += await self._judge(served, read, root=served is task)
        if answered and read.status is Status.OK and route.source_type == "web_site":
            await self._reopen_entries(stored)
        return replace(
            TaskResult("sampled") if answered else _unanswered(outcome), served=tasks, changes=changes
        )

    async def _read(self, route: Route, stored: AnyObject) -> ReadResult:
        earlier = await self._context.store.get(READS, route.target)
        start = after(stored.observed_at, stored.metrics_at, earlier.observed_at if earlier else None)
        return await read_target(self._context, self._recorder.reader, route, start)

    async def _linked_routes(self, page: AnyObject) -> list[Route]:
        """The addresses under which tokens linked it, which redirects may have led away from."""
        store = self._context.store
        where = {"object": page.key, "type": page.type}
        routes = []
        for target, _ in (await store.tally(LINKS, ["target"], where))[:_MAX_LINKED_AS]:
            for (mint,) in await store.values(LINKS, ["mint"], where | {"target": target}, limit=1):
                entries = await store.find(ENTRIES, {"mint": mint, "target": target}, limit=1)
                routes += [found for found in map(route_of, entries) if isinstance(found, Route)]
        return routes

    async def _write(self, read: Read, objects: list[AnyObject], tasks: list[RefreshTask]) -> int:
        opened = {(task.type, task.key): task.opened_at for task in tasks}

        def merged(stored: AnyObject, seen: AnyObject, now: datetime) -> Merged:
            if opened_at := opened.get((stored.type, stored.key)):
                return merge_sample(stored, seen, now, opened_at)
            return merge(stored, replace(seen, metrics_latest=None, metrics_at=None), now)

        now = self._context.clock()
        ops: list[Op] = await object_ops(self._context.store, objects, now, merged)
        # A new token may be linked from this read, as long as all that it saw is stored.
        if {each.object for each in read.sightings} <= {each.key for each in objects}:
            ops += (
                [Upsert(READS, replace(read, recorded_at=now))] if read.status in (Status.OK, *GONE) else []
            )
        else:
            ops.append(Delete(READS, {"target": read.target}))
        await self._context.store.write(ops)
        return sum(isinstance(op, InsertIfAbsent) and op.table is CHANGES for op in ops)

    async def _judge(self, task: RefreshTask, read: Read, *, root: bool) -> int:
        named = [each for each in read.sightings if (each.type, each.object) == (task.type, task.key)]
        sighting: Sighting | None = next(iter(named or (read.sightings if root else ())), None)
        if sighting is None or sighting.status is not Status.OK:
            return 0
        if sighting.platform != "web":
            row = await self._context.store.get(OBJECTS[sighting.type], task.key)
            if row is None or claim_of(row) != sighting.claim:
                return 0  # A poorer answer, such as a cut text, that the row did not take.
        count, task.judged = await judge_again(self._context, replace(sighting, object=task.key), task.judged)
        return count

    async def _reopen_entries(self, site: AnyObject) -> None:
        """Sites often go up after launch."""
        store = self._context.store
        if site.status is Status.OK and not any("status" in each.was for each in site.revisions):
            return
        targets = await store.tally(LINKS, ["target"], {"object": site.key, "type": site.type})
        where = {"target": OneOf([target for target, _ in targets]), "status": Status.NOT_FOUND}
        dead = await store.values(ENTRIES, ["mint"], where, order=["-launched_at"], limit=_MAX_REOPENED)
        await for_each({mint for (mint,) in dead}, partial(self._recorder.pending, scope=_DEAD_SITES), 8)


def _address(route: Route) -> str:
    return route.request_url or route.url


def _only_its_name_is_gone(stored: AnyObject, route: Route, outcome: ReadResult) -> bool:
    """What is known by its id is not gone because its name is. A venue is `unreachable` by then, and no more."""
    if outcome.read.status not in GONE:
        return False
    if isinstance(stored, Account):
        return stored.identity == "resolved" and stored.key != f"{route.platform}:{route.id}"
    return isinstance(stored, Content) and isinstance(outcome.failure, NoSuchNameError)


def _own_in(outcome: ReadResult, stored: AnyObject) -> AnyObject | None:
    """What the reply says of the stored object itself."""
    read = outcome.read
    if stored.platform == "web" and read.moved_to:
        return replace(stored, observed_at=read.observed_at, data={"moved_to": read.moved_to})
    if own := next((each for each in outcome.objects if _same(each, stored)), None):
        return own
    if read.status in GONE:
        gone = replace(stored, stub=True, status=read.status, observed_at=read.observed_at)
        return gone if isinstance(gone, Content) else replace(gone, handle=None)
    root = outcome.objects[0] if outcome.objects else None
    # These two stand for whatever is at their address. Anything else that has another id is another object.
    if root and root.type == stored.type and (stored.platform == "web" or stored.identity == "inferred"):
        return replace(root, key=stored.key, identity=stored.identity)
    return None


def _stands(outcome: ReadResult, own: AnyObject | None) -> bool:
    """Whether the reply's objects are worth rows under their own keys."""
    root = outcome.objects[0] if outcome.objects else None
    if root is None or outcome.read.status is not Status.OK:
        return False
    return (own is not None and _same(root, own)) or (
        isinstance(root, Account) and root.identity == "resolved"
    )


def _serves(seen: AnyObject, stored: AnyObject | None) -> bool:
    """Whether an object inside another's reply says enough to spare a call of its own."""
    if stored is None or seen.stub:
        return seen.status in GONE
    return bool(seen.metrics_latest) or not stored.metrics_latest


def _same(one: AnyObject, other: AnyObject) -> bool:
    return (one.type, one.key) == (other.type, other.key)


def _unanswered(outcome: ReadResult) -> TaskResult:
    read = outcome.read
    if read.status is Status.OK:
        return TaskResult("refused", "its address now answers for something else, or gives no id")
    if outcome.excused and read.status is not Status.SKIPPED_PAID:
        return TaskResult("excused", read.reason, outcome.retry_after)
    return TaskResult("failed" if read.status is Status.ERROR else "refused", read.reason)
