"""The status, as a person reads it."""

from collections.abc import Iterator
from datetime import datetime

from holdover.decisions.drain.progress import WHY
from holdover.decisions.notices.wording import count, listing, moment, resume_command
from holdover_cli.output import dated, indented, printable, relative, section
from holdover_cli.status.report import Deadline, DrainStatus, HandoverStatus, Paused, Status

_RECENT_ENTRIES = 8
_RECENT_DRAINS = 5
_DRAIN_STATES = {"called-off": "called off", "overruled": "uncordoned by someone"}


def status_lines(status: Status, *, everything: bool) -> Iterator[str]:
    now = status.at
    if paused := status.paused:
        yield from _pause(paused)
    else:
        yield f"Holdover is in {status.mode} mode."
    yield from (line for one in status.paused_groups for line in _pause(one))
    if since := status.stalled_since:
        yield f"STALLED: work that was due at {moment(since)} has not run. Try `holdover doctor`."
    yield from section("Deadlines", _deadlines(status))
    yield from section("Drains", _drains(status.drains, now, everything))
    handovers = sorted(status.handovers, key=lambda one: not one.open)
    yield from section(
        "Handovers", (line for one in handovers for line in _handover(one, everything))
    )
    yield from section("Not known", (*status.unknown, *status.unreadable))
    known = status.deadlines or status.unwatched_blocks or status.drains or handovers
    if not (known or status.unreadable):
        yield "No deadline is known, and nothing is being drained or handed over."
    always = status.always_left_by_removal if everything else ()
    yield from section(
        "Removing Holdover now would leave", (*status.changes_left_by_removal, *always)
    )


def _pause(paused: Paused) -> Iterator[str]:
    who, where = (f"{paused.group} is ", " in it") if paused.group else ("", "")
    yield f"{who}PAUSED since {moment(paused.since)}" + (paused.reason and f": {paused.reason}")
    end = moment(paused.until) if paused.until else f"`{resume_command(paused.group)}`"
    yield f"Nothing is drained or launched{where} until {end}."


def _deadlines(status: Status) -> Iterator[str]:
    pauses = [*filter(None, [status.paused]), *status.paused_groups]
    for deadline in status.deadlines:
        yield from deadline_lines(deadline, status.at)
        ends = [one.until for one in pauses if one.group in (None, deadline.group)]
        is_paused = any(end is None or end > (deadline.drain_at or end) for end in ends)
        yield f"  {_intention(deadline, paused=is_paused)}"
    for block in status.unwatched_blocks:
        instances = count(block.instances, "instance")
        yield f"{moment(block.at)} ({relative(block.at, status.at)}): {instances}"
        yield f"  Capacity Block {block.reservation_id} is ending, and none is a node that Holdover"
        yield "  knows. If one should be, run `holdover doctor`."


def deadline_lines(deadline: Deadline, now: datetime) -> Iterator[str]:
    nodes = count(len(deadline.nodes), "node") + (f" of {deadline.group}" if deadline.group else "")
    yield f"{moment(deadline.at)} ({relative(deadline.at, now)}): {nodes} in {deadline.cluster}"
    block = f" ({deadline.reservation_id})" if deadline.reservation_id else ""
    yield f"  {WHY[deadline.cause]}{block}: {listing(deadline.nodes, 3)}"


def _intention(deadline: Deadline, *, paused: bool) -> str:
    if deadline.drain_at is None:
        return "The group's `drain` settings ask for no drain."
    if deadline.observed or paused:
        return f"Holdover will only report it: {'observe mode' if deadline.observed else 'paused'}."
    launch = f"Replacements from {moment(deadline.launch_at)}. " if deadline.launch_at else ""
    return f"{launch}Drain from {moment(deadline.drain_at)}."


def _drains(drains: list[DrainStatus], now: datetime, everything: bool) -> Iterator[str]:
    ended = sorted((one for one in drains if one.closed_at), key=lambda one: one.closed_at or now)
    shown = ended if everything else ended[-_RECENT_DRAINS:]
    for drain in (*(one for one in drains if not one.closed_at), *reversed(shown)):
        yield from _drain(drain, now)
    if len(shown) < len(ended):
        yield f"{len(ended) - len(shown)} more have ended; --all shows them."


def _drain(drain: DrainStatus, now: datetime) -> Iterator[str]:
    state = _DRAIN_STATES.get(drain.state, drain.state)
    if drain.closed_at:
        state += f" at {moment(drain.closed_at)}"
    elif drain.deadline:
        state += f", deadline {relative(drain.deadline, now)}"
    yield f"{drain.node} in {drain.cluster}: {state}"
    pods = f"{drain.pods_evicted} evicted, {drain.pods_deleted} deleted, {drain.pods_left} left"
    yield f"  {WHY[drain.cause]}. Pods: {pods}." if drain.cause else f"  Pods: {pods}."
    details = filter(None, (drain.trouble, *drain.obstacles, *drain.history))
    yield from indented(map(printable, details))  # they quote admission webhooks


def _handover(handover: HandoverStatus, everything: bool) -> Iterator[str]:
    hours = f"; {handover.node_hours:g} fallback node-hours" if handover.node_hours else ""
    yield f"{handover.group} ({handover.kind} in {handover.cluster}): {handover.state}{hours}"
    yield from indented(filter(None, (handover.why, handover.trouble)))
    most = _RECENT_ENTRIES if handover.open else 1
    history = handover.history if everything else handover.history[-most:]
    if earlier := len(handover.history) - len(history):
        yield f"  ({earlier} earlier; --all shows them)"
    yield from indented(dated([(entry.at, entry.text) for entry in history]))
