"""Reads each listed group's blocks, and judges them as its handover does."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby, pairwise

from holdover.adapters.services import Services
from holdover.decisions.handover import capacity, coverage, succession
from holdover.decisions.handover.coverage import Cover
from holdover.decisions.handover.decide import measured
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, moment
from holdover.decisions.reservations import deadline
from holdover.model.capacity import Reservation
from holdover.model.keys import Kind
from holdover.model.options import OWN
from holdover.workflows.handover.access import look_at
from holdover_cli.groups import listed_groups
from holdover_cli.output import Output


class Block(Output, frozen=True, kw_only=True):
    id: str
    state: str
    instance_type: str
    zone: str
    size: int
    start: datetime
    end: datetime
    nodes_go_at: datetime
    uncovered: bool
    followed_by: str


class Span(Output, frozen=True, kw_only=True):
    """A time in which reservations hold fewer nodes than the group needs."""

    start: datetime
    end: datetime
    nodes: int


class GroupCoverage(Output, frozen=True, kw_only=True):
    group: str
    kind: Kind
    cluster: str
    nodes: int
    needed_from: datetime
    uncovered: bool  # within three days
    blocks: list[Block]
    gaps: list[Span]
    shortfalls: list[Span]


class Coverage(Output, frozen=True, kw_only=True):
    start: datetime
    end: datetime
    groups: list[GroupCoverage]
    unknown: list[str]


def read_coverage(services: Services, days: int) -> Coverage:
    now = services.clock.now().replace(microsecond=0)
    end, unknown = now + timedelta(days=days), dict[str, str]()

    def cannot_read(cluster: str, error: Exception) -> None:
        unknown[cluster] = f"The groups that cluster {cluster} holds cannot be read: {error}"

    views = (look_at(services, key) for key in sorted(listed_groups(services, cannot_read)))
    groups = [_of_group(measured(view), now, end) for view in views if view]
    return Coverage(start=now, end=end, groups=groups, unknown=list(unknown.values()))


def _of_group(view: View, now: datetime, end: datetime) -> GroupCoverage:
    begins = _needed_from(view, now)
    reservations = coverage.usable(view) if coverage.is_in_use(view) else []
    covers = [coverage.of(view, one) for one in reservations if one.kind == "block" and one.end]
    covers = [one for one in covers if _nodes_go_at(view, one.block) > begins]
    soon, nodes = now + coverage.WARNED_AHEAD, covers[0].nodes if covers else view.owner_size
    has_blocks = covers or coverage.goes_from_block_to_block(view)
    spans = list(_short_spans(view, reservations, nodes, begins, end)) if has_blocks else []
    return GroupCoverage(
        group=view.name,
        kind=view.config.kind,
        cluster=view.config.cluster,
        nodes=nodes,
        needed_from=begins,
        uncovered=any(one.is_uncovered and (one.block.end or now) <= soon for one in covers),
        blocks=[_block(view, one) for one in covers if (one.block.start or now) < end],
        gaps=[one for one in spans if not one.nodes],
        shortfalls=[one for one in spans if one.nodes],
    )


def _needed_from(view: View, now: datetime) -> datetime:
    """An empty group that is made for a later block, as next week's is, lacks nothing till then."""
    starts = (one.start or now for one in capacity.targets(view, OWN))
    return now if view.owner_size else max(min(starts, default=now), now)


def _block(view: View, cover: Cover) -> Block:
    block = cover.block
    return Block(
        id=block.id,
        state=block.state,
        instance_type=block.instance_type,
        zone=block.zone,
        size=block.size,
        start=block.start or view.now,
        end=block.end or view.now,
        nodes_go_at=_nodes_go_at(view, block),
        uncovered=cover.is_uncovered,
        followed_by=_followed_by(view, cover),
    )


def _followed_by(view: View, cover: Cover) -> str:
    if view.strategy.provisions_itself:
        return "whatever Karpenter launches"
    following = succession.of(view, cover.block, nodes=cover.nodes)
    parts = []
    for option, nodes in following.takes:
        parts.append(f"{option} for {count(nodes, 'node')}" if nodes < cover.nodes else str(option))
    taken = {option.reservation_id for option, _ in following.takes}
    for one in cover.booked if not cover.is_uncovered else ():
        if one.id not in taken and taken <= {None}:
            parts.append(f"{one.id} from {moment(one.start or view.now)}")
    parts += [f"{one.id}, if it is paid for" for one in cover.unpaid]
    return ", then ".join(parts) or "nothing"


def _short_spans(
    view: View, reservations: list[Reservation], nodes: int, now: datetime, end: datetime
) -> Iterator[Span]:
    paid = [one for one in reservations if coverage.is_paid(view, one)]
    lives = [
        (one.start or now, _nodes_go_at(view, one) if one.end else end, _allowed_in(view, one))
        for one in paid
    ]
    changes = (at for life in lives for at in life[:2] if now < at < end)
    edges = sorted({min(now, end), end, *changes})

    def room(span: tuple[datetime, datetime]) -> int:
        rooms = [size for start, stop, size in lives if start <= span[0] < stop]
        return min(max(rooms, default=0) if view.config.gang else sum(rooms), nodes)

    for held, some in groupby(pairwise(edges), room):
        spans = list(some)
        if held < nodes:
            yield Span(start=spans[0][0], end=spans[-1][1], nodes=held)


def _allowed_in(view: View, reservation: Reservation) -> int:
    room, cap = coverage.room_in(view, reservation), view.config.max_fallback_nodes
    is_own = reservation in (*capacity.targets(view, OWN), *view.occupied)
    return room if is_own or cap is None else min(room, cap)


def _nodes_go_at(view: View, reservation: Reservation) -> datetime:
    return deadline(reservation, view.config) or reservation.end or view.now
