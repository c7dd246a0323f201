"""One read of one target: made now, or reused from the store."""

import logging
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.claim import Claim
from tokentrail.model.errors import ContractError, DeferredError, NoSuchNameError, ReadError, StoreError
from tokentrail.model.objects import AnyObject, Content
from tokentrail.model.page_url import normalise_url
from tokentrail.model.reading import Moved, Reading
from tokentrail.model.route import Route
from tokentrail.model.status import GONE, RETRIED, Status
from tokentrail.model.tokens import Token
from tokentrail.model.working_state import Read, Sighting
from tokentrail.net.replay_time import since
from tokentrail.platforms.provider_chain import Reader, may_be_previous_holder
from tokentrail.platforms.write_plan import claim_of, plan_write
from tokentrail.recording.context import Context
from tokentrail.recording.link_writes import predates_launch
from tokentrail.store.tables import CONTENTS, LINKS

_PAID_POST_WINDOW = timedelta(hours=24)
_LONGEST_REASON = 500
log = logging.getLogger(__name__)


class ReadResult(Struct, frozen=True):
    read: Read
    objects: list[AnyObject] = []
    """What has yet to be stored."""
    attempted: bool = False
    """Whether this very try reached the outside."""
    excused: bool = False
    """It was skipped or met an outage, so not even the hops that led here count as an attempt."""
    failure: ReadError | None = None

    @property
    def retry_after(self) -> float | None:
        return self.failure.retry_after if self.failure else None


def is_reusable(
    context: Context, read: Read, token: Token, last_tried_at: datetime | None, held_since: datetime | None
) -> bool:
    root = read.sightings[0] if read.sightings else None
    window = _PAID_POST_WINDOW if read.paid and root and root.type == "content" else context.reuse_window
    if context.clock() - read.recorded_at >= window:
        return False
    if last_tried_at and read.recorded_at <= last_tried_at:
        return False  # The entry has had this answer already, and is asking again.
    if token.launched_at and read.observed_at < token.launched_at - window:
        return False  # Only in a replay, where captures of many hours pass in a moment.
    if held_since and may_be_previous_holder(root, read.observed_at, held_since):
        return False
    return not (root and root.platform == "web" and predates_launch(root, token))


async def read_target(
    context: Context,
    reader: Reader | None,
    route: Route,
    not_before: datetime | None = None,
    held_since: datetime | None = None,
) -> ReadResult:
    """Never raises a ReadError: a failure is an outcome too. A replay starts at `not_before`."""
    reset = since.set(not_before)
    try:
        if reader is None:
            raise DeferredError("not read yet: recorded offline")
        found = await reader.read(route, held_since)
        if isinstance(found, Moved):
            now = context.clock()
            read = Read(
                target=route.target, status=Status.OK, observed_at=now, recorded_at=now, moved_to=found.url
            )
            return ReadResult(read, attempted=True)
        return outcome_of(route, found, context.clock(), attempted=found.status is not Status.SKIPPED_PAID)
    except ReadError as failure:
        outcome = failed(route, failure, context.clock())
    except StoreError:
        raise
    except Exception as fault:
        # A fault in one provider must not stop the token's other entries, nor the batch.
        log.exception("reading %s raised", route.target)
        return failed(
            route, ContractError(f"our reader raised {type(fault).__name__}: {fault}"), context.clock()
        )
    finally:
        since.reset(reset)
    is_gone = outcome.read.status in GONE and not isinstance(outcome.failure, NoSuchNameError)
    return await _with_stored_post(context, route, outcome) if is_gone else outcome


def outcome_of(route: Route, reading: Reading, now: datetime, *, attempted: bool) -> ReadResult:
    planned = plan_write(reading, route.source_type, normalise_url)
    read = Read(
        target=route.target,
        status=reading.status,
        reason=reading.reason and reading.reason[:_LONGEST_REASON],
        observed_at=reading.observed_at,
        recorded_at=now,
        provider=reading.provider,
        paid=reading.paid,
        sightings=[each.sighting for each in planned],
    )
    return ReadResult(
        read, [each.object for each in planned], attempted, reading.status is Status.SKIPPED_PAID
    )


def failed(route: Route, failure: ReadError, now: datetime) -> ReadResult:
    read = Read(
        target=route.target,
        status=failure.status,
        reason=str(failure)[:_LONGEST_REASON],
        observed_at=failure.observed_at or now,
        recorded_at=now,
        provider=failure.provider,
    )
    excused = not failure.attempted and failure.status in RETRIED
    return ReadResult(read, attempted=failure.attempted, excused=excused, failure=failure)


async def _with_stored_post(context: Context, route: Route, outcome: ReadResult) -> ReadResult:
    """A stored post that is found deleted is linked all the same, with its author."""
    post = await _stored_post(context, route) if route.kind == "content" else None
    if post is None:
        return outcome
    read = outcome.read
    root = Sighting(
        type="content",
        object=post.key,
        platform=post.platform,
        depth=0,
        root=True,
        observed_at=read.observed_at,
        status=read.status,
        claim=None if post.platform == "web" else claim_of(post),
    )
    sightings = [root]
    if post.creator:
        # A deleted post says nothing against its author.
        status = Status.SUSPENDED if read.status is Status.SUSPENDED else Status.OK
        unread = Claim(readable=False)
        sightings.append(
            replace(root, type="account", object=post.creator, root=False, status=status, claim=unread)
        )
    gone = Content(
        key=post.key,
        platform=post.platform,
        subtype=post.subtype,
        stub=True,
        status=read.status,
        observed_at=read.observed_at,
    )
    return replace(outcome, read=replace(read, sightings=sightings), objects=[gone])


async def _stored_post(context: Context, route: Route) -> Content | None:
    where = {"target": route.target, "root": True}
    linked = await context.store.values(LINKS, ["object"], where, order=["-observed_at"], limit=1)
    # A post that was met only as a quote has no link of its own.
    return await context.store.get(CONTENTS, linked[0][0] if linked else f"{route.platform}:{route.id}")
