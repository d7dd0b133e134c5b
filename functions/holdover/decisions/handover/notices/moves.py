"""What people are told about a move."""

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import assert_never

from holdover.decisions.handover import (
    capacity,
    coverage,
    fit,
    ladder,
    packing,
    replacements,
    timetables,
)
from holdover.decisions.handover import events as event
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.notices import purchases, workloads
from holdover.decisions.handover.notices.message import Forget, Message, Said
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import bullets, count, listing, moment, restore_command
from holdover.model.duration import format_duration
from holdover.model.groups import Member, ScheduledAction
from holdover.model.kube import workload_name
from holdover.model.notices import Severity
from holdover.model.options import OWN, PassedOver
from holdover.model.replace import replace
from holdover.model.states import Moving, WaitingForCapacity

_MOST_WARNINGS = 20


def worded(view: View, what: event.MoveEvent) -> Said:
    move = what.move
    match what:
        case event.MoveStarted():
            is_repeat = cause_of(move).speculative and view.record.pacing.failback.failures
            return () if move.quiet or move.exhausted or is_repeat else _started(view, move)
        case event.LadderExhausted():
            return () if move.quiet else _exhausted(view, move)
        case event.SettledForLess():
            return () if move.quiet else _settled(view, move)
        case event.DrainBlocked():
            return _blocked(view, move)
        case event.MoveFinished():
            return _finished(view, move)
        case event.BlockExtended():
            return _extended(view, what)
        case _:
            assert_never(what)


def all_put_back(view: View) -> Said:
    original, live = view.undo.original, view.group.bounds
    is_whole = not (view.yielded or view.group.shortfall or capacity.is_spent(view, OWN))
    if original and is_whole and view.record.meter.node_hours:
        own = original.bounds
        but = "" if own == live else f", but its min and max are {live.min} and {live.max}"
        lines = f"Its settings are as they were{but}.", _node_hours(view)
        yield Message("handover-closed", "info", f"back on {OWN}", lines)
    yield Forget("away/")


def scale_down_warning(view: View, action: ScheduledAction | None) -> str:
    if action is None:
        return ""
    if action.by_eks:
        return f"EKS still scales the group to zero at {moment(action.at)}, so that deadline holds."
    names = f"--auto-scaling-group-name={view.name}", f"--scheduled-action-name={action.name}"
    command = shlex.join(["aws", "autoscaling", "delete-scheduled-action", *names])
    return (
        f"The scheduled action {action.name} scales the group to zero at {moment(action.at)}, "
        f"which removes every node in it. To keep them: {command}"
    )


def _started(view: View, move: Moving) -> Said:
    to_stop = f"`holdover pause` stops it.{_undo(view)}"
    if not cause_of(move).launches:
        lines = move.why, "They are drained first, within budgets."
        title = f"releasing {count(len(move.leaving), 'node')}"
        yield Message("release-started", "info", title, lines)
    elif move.needed:
        threat = _threat(view, move)
        limited = f"`maxFallbackNodes` allows only {move.needed} of the {move.asked}."
        taken = _taken(move, threat)
        outlook = workloads.outlook(view, view.leaving(move), move.option, taken)
        held_up = view.launching_group(move.option).held_up
        is_fine = not (threat or held_up or outlook.warnings or move.asked > move.needed)
        early = _early_start(view, move)
        needs_nobody = is_fine and not early and _is_seen(view, move)
        all_is_well = "Nothing is needed from you; " if needs_nobody else ""
        plan = (
            *outlook.warnings[:_MOST_WARNINGS],
            move.why,
            _launching(view, move),
            early,
            _drain_start(view, move, taken),
            *_coming_holds(view),
            *(() if held_up else outlook.lines),
            limited if move.asked > move.needed else "",
            *_passed_over(move, "Passed over:", _second_best(view, move)),
            scale_down_warning(view, threat) or f"{all_is_well}{to_stop}",
        )
        title = f"moving {count(move.needed, 'node')} to {move.option}"
        yield Message("handover-started", "info" if is_fine else "warning", title, plan)
    elif _recycles(view, move):  # any other swap is over in a moment, and is told then
        line = "EKS replaces every node to swap the template, as `recycleNodes` allows."
        title = f"swapping to {move.option}"
        yield Message("handover-started", "warning", title, (move.why, line, to_stop))


def _launching(view: View, move: Moving) -> str:
    option, nodes = move.option, count(move.needed, "node")
    reservation = view.seen.reservations.get(option.reservation_id or "")
    as_or_in = "in" if reservation or option.standby else "as"
    text = f"Holdover is launching {nodes} {as_or_in} {option}."
    if held_up := view.launching_group(option).held_up:
        text = f"Holdover will launch {nodes} {as_or_in} {option} once it can: {held_up}."
    elif view.must_empty_first(move):
        text = f"Holdover will launch {nodes} in {option} once the group is empty."
    elif reservation and view.waits_for_capacity(move):
        start = moment(reservation.start or view.now)
        text = f"Holdover will launch {nodes} in {option} when it starts, at {start}."
    return text


def _coming_holds(view: View) -> list[str]:
    return [
        f"Once they launch, ClusterQueue {name} admits nothing until the gang's jobs are in line "
        "again, for an hour at most."
        for name, queue in view.seen.cluster_queues.items()
        if view.config.gang and not queue.is_stopped
    ]


def _early_start(view: View, move: Moving) -> str:
    block = view.seen.reservations.get(move.reservation_id or "")
    left = purchases.minutes_to_extend(view, block) if block else None
    if not (block and left and coverage.of(view, block).is_uncovered):
        return ""
    return f"No block is booked for all its nodes. This one can be extended for {left} more."


def _is_seen(view: View, move: Moving) -> bool:
    """Whether the pods that it moves are known. Those of nodes that have died are not."""
    leaving = view.leaving(move)
    read = [one for one in leaving if one.node and one.node.residents is not None]
    return cause_of(move).voluntary or (cause_of(move).leaves_block and len(read) >= move.asked)


def _second_best(view: View, move: Moving) -> list[PassedOver]:
    """The higher rungs that had room, but that suit the pods less well."""
    higher = (one for one in ladder.options(view) if one.rank < move.option.rank)
    judged = (fit.passed_over(view, view.leaving(move), one) for one in higher)
    return [one for one in judged if one.reason]


def _taken(move: Moving, threat: ScheduledAction | None) -> datetime | None:
    """When the move's block loses its nodes, if it leaves one."""
    if not (move.deadline and cause_of(move).leaves_block):
        return None
    return min(move.deadline, threat.at) if threat else move.deadline


def _drain_start(view: View, move: Moving, taken: datetime | None) -> str:
    if taken is None:
        return ""
    start = moment(max(timetables.of(view, view.leaving(move), taken).first, view.now))
    waits = not isinstance(move.phase, WaitingForCapacity)
    return f"The drain starts at {start}{', once the replacements are Ready' if waits else ''}."


def _exhausted(view: View, move: Moving) -> Said:
    if cause_of(move).voluntary:
        stays = "The nodes stay where they are, and Holdover tries again."
        if not view.record.pacing.failback.failures:
            lines = move.why, *_passed_over(move, "Tried:"), stays
            yield Message("move-blocked", "warning", "cannot move to better capacity", lines)
        return
    missing = move.needed - len(view.arrivals(move))
    lines = (
        move.why,
        _at_risk(view, move),
        *_passed_over(move, "Every rung has been tried:"),
        "The old nodes are still drained before their deadline." if move.deadline else "",
        *_extension(view, move),
        _booked(view) or "Find capacity or raise the quota.",
        "Holdover tries again, less and less often.",
    )
    title = f"no capacity for {count(missing, 'node')}" if missing > 0 else "nowhere to launch"
    yield Message("ladder-exhausted", "critical", title, lines, trouble="short")


def _at_risk(view: View, move: Moving) -> str:
    residents = (r for one in view.leaving(move) if one.node for r in one.node.residents or ())
    names = sorted({workload_name(one.pod.workload) for one in residents if one.pod.workload})
    return f"At risk: {listing(names)}." if names else ""


def _settled(view: View, move: Moving) -> Said:
    nodes = min(move.attempt.limit if move.attempt else 0, move.needed)
    jobs = packing.demands(view, move.leaving) if view.config.gang else {}
    running = packing.on_new_nodes(view, jobs, nodes)
    waiting = [str(one) for one in jobs if one not in running]
    lines = (
        move.why,
        *_passed_over(move, f"No rung supplies {'the whole gang' if jobs else 'them all'}:"),
        _launching(view, replace(move, needed=nodes)),
        f"That is room for {listing(map(str, running))}." if running else "",
        f"Left suspended until there is more: {listing(waiting)}." if waiting else "",
        *_extension(view, move),
    )
    title = f"capacity for only {nodes} of {count(move.asked, 'node')}"
    yield Message("ladder-exhausted", "critical", title, lines, trouble="short")


def _extension(view: View, move: Moving) -> list[str]:
    block, checkup = view.seen.reservations.get(move.reservation_id or ""), view.seen.checkup
    left = purchases.minutes_to_extend(view, block) if block else None
    if not (block and left and checkup):
        return []
    offer = purchases.extension(view, block, checkup)
    return [f"Extensions of the block close in {left}.", offer, purchases.warning(checkup)]


def _booked(view: View) -> str | None:
    for one in coverage.coming(view):
        state = "" if one.state == "scheduled" else f", and is still {one.state}"
        return (
            f"Block {one.id}, for {count(one.size, 'node')}, starts at "
            f"{moment(one.start or view.now)}{state}. Holdover launches there then."
        )
    return None


def _blocked(view: View, move: Moving) -> Said:
    stuck = view.leaving(move)
    obstacles = bullets(line for one in stuck if one.drain for line in one.drain.tally.obstacles)
    lines = move.why, "With no deadline nothing is forced. Holdover goes on trying.", *obstacles
    title = f"cannot drain {count(len(stuck), 'node')}"
    yield Message("move-blocked", "warning", title, lines, once="blocked")


def _finished(view: View, move: Moving) -> Said:
    cause, arrivals = cause_of(move), view.arrivals(move)
    if len(arrivals) > move.needed:  # an autoscaler's, which the move has not waited for
        arrivals = [one for one in arrivals if replacements.is_usable(view, move, one)]
    if cause.undoes_a_move:
        return
    if not move.exhausted:
        yield Forget("blocked")
    if not cause.launches:
        title = f"{count(len(move.leaving), 'node')} released"
        yield Message("release-finished", "info", title, (move.why, _node_hours(view)))
    elif cause.speculative and move.quiet:
        if arrivals and view.fallback:
            lines = "One node at a time, the replacement first.", _node_hours(view)
            title = f"moving back to {move.option}"
            yield Message("failback-started", "info", title, lines, once="away/failback")
    elif arrivals or not move.exhausted:
        yield _arrived(view, move, arrivals)


def _arrived(view: View, move: Moving, arrivals: list[Member]) -> Message:
    option, threat, where = move.option, _threat(view, move), str(move.option)
    kinds = Counter(f"{_market(view, one)} {one.instance.type}" for one in arrivals)
    ready = listing(f"{number} {kind}" for kind, number in kinds.items())
    no_drain = "EKS has recycled the nodes." if _recycles(view, move) else "No node was drained."
    redirects = not option.standby and capacity.needs_reservation(view, OWN)
    lines = (
        _recovery(view, move) or move.why,
        f"Ready: {ready}." if arrivals else "",
        _old_nodes(view, move) if move.leaving else no_drain,
        f"Launches now go to {option}." if redirects else "",
        *_passed_over(move, "Passed over:"),
        _what_next(view, move),
        scale_down_warning(view, threat),
    )
    if option.standby and not all(one.standby for one in arrivals):
        where = f"{option}, {OWN}" if any(one.standby for one in arrivals) else str(OWN)
    elif rungs := [str(view.fallback[one.id]) for one in arrivals if one.id in view.fallback]:
        where = listing(dict.fromkeys(rungs)) if move.exhausted or len({*rungs}) > 1 else where
    verb = "moved to" if move.leaving else "added from"
    title = f"{count(len(arrivals), 'node')} {verb}" if arrivals else "launches now go to"
    return Message("handover-finished", "warning" if threat else "info", f"{title} {where}", lines)


def _recovery(view: View, move: Moving) -> str | None:
    """For a move that made up for an earlier failure, whose reason is no longer true."""
    if not move.quiet or move.leaving or cause_of(move).voluntary or not move.asked:
        return None
    if missing := max(view.owner_size - len(view.members), 0):
        return f"The group has recovered in part, and is {count(missing, 'node')} short now."
    return f"The group has recovered: it has its {count(len(view.members), 'node')} again."


def _old_nodes(view: View, move: Moving) -> str:
    """One that was detached was still in use, and runs until EC2 ends it."""
    detached = len(view.undo.detached.keys() & {*move.leaving})
    removed = f"{count(len(move.leaving) - detached, 'old node')} removed."
    late = f"Detached during the drain, for EC2 to end: {count(detached, 'old node')}."
    return " ".join([removed] * (detached < len(move.leaving)) + [late] * (detached > 0))


def _what_next(view: View, move: Moving) -> str:
    if move.option == OWN or move.option.market == "reservation":
        return ""
    limit = view.config.max_fallback_time
    plan = f"Holdover tries to move back after {format_duration(view.config.minimum_stay)}"
    if capacity.is_spent(view, OWN):
        plan = "Holdover keeps it there until a rung above has room, or you give it a new template"
    end = f"releases on-demand nodes after {format_duration(limit)}" if limit else ""
    return f"{plan}. Meanwhile it {end or 'reminds you daily'}.{_undo(view)}"


def _extended(view: View, what: event.BlockExtended) -> Said:
    block, move, warning = what.block, what.move, scale_down_warning(view, what.scale_down)
    why = f"Capacity Block {block.id} now ends at {moment(block.end or view.now)}."
    if cause_of(move).undoes_a_move:
        removing = f"Holdover is removing the {count(len(move.leaving), 'replacement')}."
        stays = "The group points at the block again, and its nodes stay at work."
        lines = why, stays, removing if move.leaving else "", warning
        severity: Severity = "warning" if warning else "info"
        yield Message("handover-called-off", severity, "handover called off", lines)
    else:
        plan = why, warning, "It moves back to the block afterwards."
        yield Message("handover-continues", "warning", "the handover goes on", plan)


def _threat(view: View, move: Moving) -> ScheduledAction | None:
    """The owner's scale to zero for a block, which takes the replacements too."""
    block = view.seen.reservations.get(move.reservation_id or "")
    action = capacity.scale_down_before(view, block) if block and not move.option.standby else None
    return action if action and not action.by_eks else None


def _recycles(view: View, move: Moving) -> bool:
    swaps = view.strategy.recycles_to_swap and not move.option.standby
    return swaps and move.option != move.origin.option and bool(move.present)


def _undo(view: View) -> str:
    """A group cannot be restored to a reservation that has ended."""
    return "" if capacity.is_spent(view, OWN) else f" To undo: {restore_command(view.name)}"


def _market(view: View, member: Member) -> str:
    if view.reservation_of(member):
        return "reserved"
    return "Spot" if member.instance.spot else "on-demand"


def _node_hours(view: View) -> str:
    return f"The fallback has used {view.record.meter.node_hours:,.1f} node-hours."


def _passed_over(move: Moving, heading: str, more: Sequence[PassedOver] = ()) -> list[str]:
    lines = [
        f"rung {one.option.rank}, {one.option}: {one.reason}"
        for one in (*move.passed_over, *more)
        if one.option != OWN or cause_of(move).speculative
    ]
    return [heading, *bullets(lines)] if lines else []
