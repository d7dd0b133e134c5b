"""Notes what the steps are about to change, and forgets what is seen to be undone.

The record is stored before any step is taken, so a crash leaves nothing unaccounted for.
"""

from collections.abc import Sequence
from typing import Literal

from holdover.decisions.handover import capacity, gangs
from holdover.decisions.handover.events import AllPutBack, GangAtRest, JobTakenOver
from holdover.decisions.handover.steps.group import unused_copies
from holdover.decisions.handover.target import Target
from holdover.decisions.handover.target.nodes import Nodes
from holdover.decisions.handover.target.settings import Settings
from holdover.decisions.handover.view import View
from holdover.decisions.reservations import standing
from holdover.model.handovers import Handover, Meter, Retry, Undo, Written
from holdover.model.jobs import JobRef
from holdover.model.replace import replace
from holdover.model.steps import (
    Attach,
    CopyTemplate,
    Detach,
    SetHook,
    SetRebalancing,
    Step,
    Terminate,
    UpdateGroup,
)


def noted(view: View, target: Target, steps: Sequence[Step]) -> tuple[Handover, list[AllPutBack]]:
    undo = replace(
        view.undo,
        loans={one.group.name: one.loan for one in target.standbys if one.loan},
        exclusions=_exclusions(view, target.exclusions),
        suspended_jobs=_suspended_jobs(view, target.gang.jobs.suspended),
        held_queues=target.gang.holds,
        kept_nodes=_kept_nodes(view, target.gang.kept),
        detached=_detached(view, target.nodes),
    )
    record = replace(view.record, undo=undo, stoppages=target.gang.stoppages)
    record = replace(record, jobs_left_alone=_left_alone(view, target))
    if target.settings is None:
        return record, []
    undo = _with_settings(view, undo, target.settings)
    if not steps and _is_all_put_back(view, undo):
        return _closed(record), [AllPutBack()]
    written = _with_requests(view, _written(view, target.settings, target.nodes), steps)
    return replace(record, undo=undo, written=written), []


def _with_settings(view: View, undo: Undo, settings: Settings) -> Undo:
    def logged(was: bool, *, wanted: bool, live: bool) -> bool:
        """A setting is Holdover's to put back only if Holdover found it off."""
        return (wanted and not live) or (was and (wanted or live))

    copies = undo.copies
    if not view.group.busy:
        deleted = () if view.copy_is_new else unused_copies(view, settings) - view.seen.copies
        copies = {name: option for name, option in copies.items() if name not in deleted}
        copies |= {settings.launch.template.name: settings.copy} if settings.copy else {}
    suspends, is_suspended = settings.suspends_rebalancing, not view.group.rebalances
    return replace(
        undo,
        copies=copies,
        added_hook=logged(undo.added_hook, wanted=settings.has_hook, live=view.seen.has_hook),
        suspended_rebalancing=logged(
            undo.suspended_rebalancing, wanted=suspends, live=is_suspended
        ),
    )


def _written(view: View, settings: Settings, nodes: Nodes) -> Written:
    group, written = view.group, view.record.written
    removals = {key: at for key, at in written.removals.items() if key in view.removing}
    removals |= dict.fromkeys(nodes.removed, view.now)
    if group.busy:  # nothing is written to it, and its owner changes the sizes meanwhile
        launches, bounds = written.launches or (group.launch,), written.bounds or (group.bounds,)
        return replace(written, launches=launches, bounds=bounds, removals=removals)
    # Each removal lowers desired capacity by one, each attachment raises it, and any may fail.
    removed, attached = len(group.ids.intersection(removals)), len(nodes.attached)
    passing = range(group.desired - removed, group.desired + attached + 1)
    intended = settings.desired + attached
    return Written(
        launches=(group.launch, settings.launch)[settings.launch == group.launch :],
        bounds=tuple(dict.fromkeys((group.bounds, settings.bounds))),
        desired=(*(one for one in passing if one != intended), intended),
        running=len(group.ids.difference(removals)),
        others_vacancies=written.others_vacancies,
        removals=removals,
    )


def _with_requests(view: View, written: Written, steps: Sequence[Step]) -> Written:
    """Notes what AWS's reads may take a while to show."""
    copies = any(isinstance(one, CopyTemplate) for one in steps)
    hook = next((one.on for one in steps if isinstance(one, SetHook)), None)
    rebalances = next((one.on for one in steps if isinstance(one, SetRebalancing)), None)
    resized = [
        one.group for one in steps if isinstance(one, UpdateGroup | Terminate | Detach | Attach)
    ]
    asks = view.group.name in resized or (hook, rebalances) != (None, None)
    return replace(
        written,
        copied_at=view.now if copies else view.record.written.copied_at,
        asked_at=view.now if asks and view.strategy.is_auto_scaling_group else None,
        has_hook=hook,
        rebalances=rebalances,
    )


def _exclusions(view: View, wanted: frozenset[str]) -> dict[str, Literal["asked", "standing"]]:
    """One that was there before Holdover asked for it is the owner's, and is never lifted."""
    logged, live = view.undo.exclusions, view.seen.excluded
    return {
        key: "standing" if key in live else logged.get(key, "asked")
        for key in sorted((wanted - live) | live.intersection(logged))
    }


def _suspended_jobs(view: View, wanted: tuple[JobRef, ...]) -> tuple[JobRef, ...]:
    marked = {job.ref for job in view.seen.jobs if job.marked}
    kept = (ref for ref in view.undo.suspended_jobs if ref in marked or not view.seen.nodes_known)
    return tuple(dict.fromkeys((*kept, *wanted)))


def _kept_nodes(view: View, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """A node stays in the log until it has gone, or is seen without the mark."""
    marked = view.seen.marked_undisruptable.union(
        one.id for one in view.seen.all_members() if one.node and one.node.protected_by_holdover
    )
    logged = (key for key in view.undo.kept_nodes if key in marked or not view.seen.nodes_known)
    return tuple(sorted({*logged, *wanted}))


def _left_alone(view: View, target: Target) -> tuple[JobRef, ...]:
    events = target.gang.events
    taken = (one.job.ref for one in events if isinstance(one, JobTakenOver))
    earlier = () if GangAtRest() in events else view.record.jobs_left_alone
    return tuple(dict.fromkeys((*earlier, *taken)))


def _detached(view: View, nodes: Nodes) -> dict[str, str]:
    """An instance is followed until it has ended, or is back in the group for good."""
    kept = {
        key: block_id
        for key, block_id in view.undo.detached.items()
        if (block := view.seen.reservations.get(block_id)) and standing(block) != "over"
        if key in view.removing
        or (capacity.is_over(view, block) if key in view.listed else key in view.seen.detached)
    }
    members = (one for one in view.seen.members if one.id in nodes.detached)
    blocks = {one.id: block for one in members if (block := view.reservation_of(one))}
    return kept | {key: block.id for key, block in blocks.items() if block.kind == "block"}


def _is_all_put_back(view: View, undo: Undo) -> bool:
    is_empty = replace(undo, original=None) == undo.of_gang
    is_changing = view.move or view.group.busy or view.group.refreshing
    is_short = view.deficit or gangs.awaits_failing_launches(view)
    is_settled = not (is_changing or is_short) and view.seen.nodes_known
    return is_empty and is_settled and view.is_home


def _closed(record: Handover) -> Handover:
    return replace(
        record,
        undo=record.undo.of_gang,
        written=Written(),
        pacing=replace(record.pacing, failback=Retry()),
        meter=Meter(on_demand_since=record.meter.on_demand_since),
    )
