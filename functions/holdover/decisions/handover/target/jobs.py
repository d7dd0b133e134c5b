"""Which of a gang's jobs should be suspended: its workers stop together, and start together."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from holdover.decisions.drain.orders import standing_orders
from holdover.decisions.handover import events as event
from holdover.decisions.handover import packing, replacements
from holdover.decisions.handover.view import View, ids
from holdover.model.drains import Order
from holdover.model.groups import Member
from holdover.model.jobs import Job, JobRef

# A drain that waits starts by itself near the deadline, and the job must be suspended before that.
_AT_THE_LATEST = timedelta(minutes=3)


class Jobs(Struct, frozen=True, kw_only=True):
    """The jobs that should be suspended. Any other that Holdover has marked is let go."""

    suspended: tuple[JobRef, ...] = ()
    left_out: tuple[JobRef, ...] = ()  # those of them that wait while others run
    why_resumed: str = ""
    stopping_on: frozenset[str] = frozenset()  # instances on which their workers still run
    staying: tuple[str, ...] = ()  # instances that they can run on afterwards
    events: tuple[event.JobEvent, ...] = ()


def of(view: View, emptied_now: frozenset[str]) -> Jobs:
    """A job is suspended only while a pod of its is on an instance that is being emptied."""
    logged = view.undo.suspended_jobs
    if not view.seen.nodes_known:
        return Jobs(suspended=logged)
    emptied = emptied_now.union(view.removing, view.seen.departed)
    emptied |= {one.id for one in view.members if _is_being_emptied(view, one)}
    exposed = [one for one in view.seen.jobs if view.config.gang and emptied & {*one.instances}]
    running = [one for one in exposed if one.is_running]
    # A mark that the undo log does not account for came with a copied manifest, and means nothing.
    marked = [one for one in view.seen.jobs if one.marked and one.ref in logged]
    held = [one for one in marked if is_holdovers(one)]
    due = [
        one
        for one in running
        if not (one.cannot_suspend or one in marked or one.ref in view.record.jobs_left_alone)
    ]
    is_whole = _is_whole(view, emptied)
    fitting, left_out = (held, ()) if is_whole else _on_fewer_nodes(view, emptied, held)
    resumed = [one for one in fitting if not one.stopping]
    why = "all the group's nodes are Ready" if is_whole else "the nodes that could be had hold it"
    why = "Karpenter launches nodes for its pods" if view.strategy.provisions_itself else why
    events: list[event.JobEvent] = [event.JobTakenOver(one) for one in marked if one not in held]
    if unsuspendable := tuple(one for one in running if one.cannot_suspend):
        events.append(event.JobsUnsuspendable(unsuspendable))
    if new := tuple(one.ref for one in due if one.ref not in logged):
        events.append(event.JobsSuspended(new))
    if resumed:
        events.append(event.JobsResumed(tuple(one.ref for one in resumed), why))
    if left_out:
        events.append(event.JobsLeftOut(left_out, len(_staying(view, emptied))))
    if held and not is_whole and (overdue := tuple(_overdue(view, emptied))):
        events.append(event.JobsStranded(tuple(one.ref for one in held), overdue))
    if not (emptied or view.record.follows_jobs):
        events.append(event.GangAtRest())
    stopping = (*due, *(one for one in exposed if one.stopping))
    return Jobs(
        suspended=tuple(one.ref for one in (*held, *due) if one not in resumed),
        left_out=left_out,
        why_resumed=why,
        stopping_on=frozenset(key for one in stopping for key in one.instances),
        staying=ids(one for one in _staying(view, emptied) if one.node),
        events=tuple(events),
    )


def is_holdovers(job: Job) -> bool:
    """Whether a job that Holdover marked is still Holdover's to resume."""
    return job.suspended_by_holdover and not job.finished


def suspension_times(view: View, member: Member) -> Iterator[datetime]:
    """For each drain that is ahead of a node, when its jobs must be suspended at the latest."""
    grace = max((j.grace for j in view.seen.jobs if not j.cannot_suspend), default=timedelta(0))
    for order in _drain_orders(view, member):
        if not (order.awaits_replacement or order.awaits_payment):
            yield order.start_for_all
        elif order.deadline:
            yield max(order.deadline - _AT_THE_LATEST - grace, order.start)


def _is_being_emptied(view: View, member: Member) -> bool:
    has_begun = member.drain is not None and member.drain.phase in ("draining", "drained")
    # Until a timetable comes to the other pods, only slow workloads are leaving.
    timed = (one.timetable for one in _drain_orders(view, member) if one.timetable)
    has_begun = has_begun and all(view.reached(one.others) for one in timed)
    return has_begun or any(map(view.reached, suspension_times(view, member)))


def _drain_orders(view: View, member: Member) -> list[Order]:
    orders = standing_orders(member.drain, view.now, member.instance) if member.drain else []
    return [order for order in orders if order.action == "drain"]


def _is_whole(view: View, emptied: frozenset[str]) -> bool:
    """No node of the gang is missing or starting, and none that is going could take a worker."""
    move, staying = view.move, _staying(view, emptied)
    if not _are_the_others_cordoned(view, staying):
        return False
    if view.strategy.provisions_itself:  # Karpenter launches nothing until there are pods
        return not view.group.terminating
    if move and len(view.arrivals(move)) < max(move.needed, move.asked):
        return False
    return len(staying) >= view.owner_size and not _unfit(view, staying)


def _on_fewer_nodes(
    view: View, emptied: frozenset[str], held: list[Job]
) -> tuple[list[Job], tuple[JobRef, ...]]:
    """Once the ladder has given all that it can: the jobs that fit, and those left out for them."""
    move, staying = view.move, _staying(view, emptied)
    has_run_out = view.deficit or view.record.pacing.fallback.failures
    if move:
        has_run_out = move.has_replacements and (
            has_run_out or move.exhausted or move.asked > move.needed
        )
    is_read = all(one.node and one.node.residents is not None for one in staying)
    if not (held and has_run_out and is_read and _are_the_others_cordoned(view, staying)):
        return [], ()
    known = {one.job: one.demand for one in view.record.stoppages}
    demands = {one.ref: known.get(one.ref, one.demand) for one in held}
    usable = [one for one in staying if one not in _unfit(view, staying)]
    chosen = packing.on_members(view, demands, usable)
    others_run = any(j.is_running and {*j.instances} & {*ids(usable)} for j in view.seen.jobs)
    others_start = any(one.may_run_since for one in view.record.stoppages)
    left_out = tuple(ref for ref in demands if ref not in chosen)
    fitting = [one for one in held if one.ref in chosen]
    return fitting, left_out if chosen or others_run or others_start else ()


def _are_the_others_cordoned(view: View, staying: list[Member]) -> bool:
    going = [one.node for one in view.members if one.node and one not in staying]
    return all(node.cordoned for node in (*going, *view.seen.departed.values()))


def _staying(view: View, emptied: frozenset[str]) -> list[Member]:
    """The members that are not going, now or so soon that a job would only be suspended again."""
    going = emptied.union(view.move.outgoing if view.move else ())
    soon = view.now + view.config.drain_time
    return [
        one
        for one in view.members
        if one.id not in going and all(order.start > soon for order in _drain_orders(view, one))
    ]


def _unfit(view: View, members: list[Member]) -> list[Member]:
    """A node that the group has replaced by itself is held to the GPUs of its peers."""
    with_gpus = {one.instance.type for one in members if one.node and one.node.accelerators}
    return [
        one
        for one in members
        if not replacements.is_usable(view, view.move, one)
        or (one.instance.type in with_gpus and not (one.node and one.node.accelerators))
    ]


def _overdue(view: View, emptied: frozenset[str]) -> Iterator[str]:
    """Nodes that should have been Ready by now. A move reports its own."""
    if view.move is None and not view.strategy.provisions_itself:
        for one in _unfit(view, _staying(view, emptied)):
            if view.reached(one.instance.launched_at + view.config.ready_time):
                yield one.node.name if one.node else one.id
