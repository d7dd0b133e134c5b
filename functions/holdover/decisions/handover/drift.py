"""Finds other people's changes to a group that Holdover has changed.

What someone else has set becomes the original. Holdover reports it, and does not fight it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct, structs

from holdover.decisions import templates
from holdover.decisions.handover import gangs, ladder
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.events import Event, LaunchReverted, MaxChanged, SizeCut
from holdover.decisions.handover.view import View
from holdover.model.groups import Bounds, Launch
from holdover.model.handovers import Handover, Loan, Original
from holdover.model.replace import replace
from holdover.model.states import Draining, Moving, Removing, WaitingForCapacity

# Auto Scaling's reads can lag its writes, so a difference in settings counts only if it lasts.
_DOUBT = timedelta(seconds=20)
_WRITES_SHOW_IN = timedelta(seconds=15)
_READ_AGAIN = timedelta(seconds=2)
_NEW_INSTANCES_APPEAR_IN = timedelta(seconds=5)


class Doubt(Struct, frozen=True):
    """The observation is not yet one to act on."""

    record: Handover
    until: datetime


class Drift(Struct, frozen=True):
    """The view with other people's changes taken in, and what those were."""

    view: View
    events: tuple[Event, ...] = ()


def doubt(view: View) -> Doubt | None:
    record, group = view.record, view.group
    if record.undo.original is None:
        return None
    groups = [group, *(standby.group for standby in view.seen.standbys.values())]
    if any(instance.pending for one in groups for instance in one.instances):
        return Doubt(record, view.now + _NEW_INSTANCES_APPEAR_IN)
    if _reads_as_before(view):
        return Doubt(record, view.now + _READ_AGAIN)
    if group.busy or not (_changed_settings(view) or group.bounds not in record.written.bounds):
        return None
    since = record.written.doubted_at or view.now
    if view.reached(since + _DOUBT):
        return None
    return Doubt(replace(record, written=replace(record.written, doubted_at=since)), since + _DOUBT)


def _reads_as_before(view: View) -> bool:
    """Whether the group does not show yet what Holdover has just asked for.

    A pass on such a reading would ask again, and then take its own change for someone else's.
    """
    written, group = view.record.written, view.group
    if written.asked_at is None or view.reached(written.asked_at + _WRITES_SHOW_IN):
        return False
    return (
        group.launch in written.launches[:-1]
        or group.bounds in written.bounds[:-1]
        or group.desired in written.desired[:-1]
        or any(at == written.asked_at and key in group.ids for key, at in written.removals.items())
        or written.has_hook not in (None, view.seen.has_hook)
        or written.rebalances not in (None, group.rebalances)
    )


def take_in(view: View) -> Drift:
    record, original = view.record, view.undo.original
    if original is None:
        return Drift(view)
    loans = {key: _still_lent(view, key, loan) for key, loan in view.undo.loans.items()}
    events: tuple[Event, ...] = ()
    if not view.group.busy:  # EKS changes the sizes itself while it updates a group
        events = (*_size_events(view), *_settings_events(view, original))
        original = _following_template(view, _adopted(view, original))
    if not (view.move and cause_of(view.move).leaves_block):  # or it was the block's scale-down
        recalled = sum(one.size - loans[key].size for key, one in view.undo.loans.items())
        original = replace(original, size=max(original.size - recalled, 0))
    undo = replace(record.undo, original=original, loans=loans)
    raised = 0 if view.group.busy else max(view.group.desired - _left_at(view), 0)
    vacancies = min(record.written.others_vacancies + raised, view.group.shortfall)
    written = replace(record.written, doubted_at=None, others_vacancies=vacancies)
    return Drift(view.with_record(replace(record, undo=undo, written=written)), events)


def _adopted(view: View, original: Original) -> Original:
    live, written = view.group.bounds, view.record.written.bounds
    set_min = all(one.min != live.min for one in written)
    set_max = all(one.max != live.max for one in written)
    size = _owner_size(view)
    return replace(
        original,
        launch=_adopted_launch(view, original.launch),
        bounds=Bounds(
            live.min if set_min else original.bounds.min,
            live.max if set_max else original.bounds.max,
        ),
        size=min(size, live.max + view.borrowed) if set_max else size,
        max_is_pinned=original.max_is_pinned or set_max,
    )


def _adopted_launch(view: View, own: Launch) -> Launch:
    """A mixed policy is taken in field by field: kOps resets only those that its spec names."""
    live, written = view.group.launch, view.record.written.launches
    changes = _changes(live, written)
    if "mixed" in changes and live.mixed and own.mixed:
        policies = [one.mixed for one in written if one.mixed]
        changes["mixed"] = replace(own.mixed, **_changes(live.mixed, policies))
    return replace(own, **changes)


def _changed_settings(view: View) -> list[str]:
    return list(_changes(view.group.launch, view.record.written.launches))


def _changes(live: Struct, written: Sequence[Struct]) -> dict[str, Any]:
    """The fields whose value is none that Holdover has left."""
    return {
        field: value
        for field, value in structs.asdict(live).items()
        if all(getattr(one, field) != value for one in written)
    }


def _following_template(view: View, original: Original) -> Original:
    """Counts a change to what the owner's template version holds, as a new `$Latest` makes.

    The copies then get new names, so one is made and swapped in. No running node is replaced.
    """
    template = view.seen.own_template
    digest = templates.digest(template)
    if view.move or not template or digest == original.template_digest:
        return original
    reservation = view.seen.reservations.get(view.own_option.reservation_id or "")
    if reservation and ladder.why_no_match(view, reservation):  # the new copy could not launch
        return original
    changes = original.template_changes + view.strategy.is_auto_scaling_group
    return replace(original, template_digest=digest, template_changes=changes)


def _settings_events(view: View, original: Original) -> tuple[Event, ...]:
    written, changed = view.record.written, _changed_settings(view)
    set_max = all(one.max != view.group.bounds.max for one in written.bounds)
    was_cap = view.strategy.caps_with_max and view.undo.copies and not original.max_is_pinned
    overridden = {
        setting
        for setting in changed
        if getattr(written.launches[-1], setting) != getattr(original.launch, setting)
    }
    # A move that waited for an instance refresh has had nothing to revert.
    has_acted = view.fallback or any(one != original.launch for one in written.launches)
    steering = {view.strategy.steering_setting, "mixed"}.intersection(changed)
    reverted = overridden or (steering and has_acted)
    return (
        *([MaxChanged()] if set_max and was_cap else []),
        *([LaunchReverted()] if reverted else []),
    )


def _left_at(view: View) -> int:
    """The desired capacity as Holdover left it: of the values that it may have, the nearest."""
    live = view.group.desired
    at = min(reversed(view.record.written.desired), key=lambda one: abs(one - live), default=live)
    return min(at, live) if _is_only_leaving_the_block(view) else at


def _owner_size(view: View) -> int:
    """The owner's size, after any change that they or an autoscaler have made to the group's."""
    live, left_at, size, move = view.group.desired, _left_at(view), view.owner_size, view.move
    if live > left_at:
        if move is None:
            return max(size, view.size)
        return size + max(live - max(left_at, _size_when_made_up(view, move)), 0)
    if live >= len(view.seen.members) and gangs.awaits_failing_launches(view):
        return size
    # A lowering first takes away what Holdover had added.
    lowered = min(left_at, size) - live
    coming = view.unfilled(move) if move and move.option.standby else 0
    return min(size - lowered, live + view.borrowed + coming) if lowered > 0 else size


def _size_when_made_up(view: View, move: Moving) -> int:
    """The desired capacity up to which a raise only asks for what Holdover is about to supply.

    An autoscaler asks for that, for the pods of the nodes that are gone or being drained.
    """
    settled = view.borrowed - sum(one.standby is not None for one in view.arrivals(move))
    drained = sum(bool(one.node and one.node.cordoned) for one in view.leaving(move))
    return view.owner_size - settled + (0 if move.option.standby else min(drained, move.needed))


def _size_events(view: View) -> tuple[Event, ...]:
    """Giving up launches that keep failing, as Cluster Autoscaler does, cuts no instance."""
    live, left_at, move = view.group.desired, _left_at(view), view.move
    running = max(view.record.written.running, len(view.group.instances))
    if move is None or live >= min(left_at, running):
        return ()
    return (SizeCut(live, move.since if left_at > view.owner_size else None),)


def _is_only_leaving_the_block(view: View) -> bool:
    """Whether a lower size just takes the nodes of an ending block, and is not meant for good.

    EKS empties the group then, and so does the scheduled action that AWS recommends. Either is
    taken at its word only if it has ended the replacements too.
    """
    move = view.move
    if not (move and move.deadline and cause_of(move).leaves_block):
        return False
    if move.option.standby and isinstance(move.phase, Draining | Removing):
        return True
    spared = move.option.standby or move.exhausted or isinstance(move.phase, WaitingForCapacity)
    is_emptied = not view.group.desired and view.reached(move.deadline - view.config.drain_time)
    return bool(spared) and is_emptied


def _still_lent(view: View, key: str, loan: Loan) -> Loan:
    """The loan, less any node that the standby was scaled down by and so will not replace."""
    standby = view.seen.standbys.get(key)
    if standby is None or loan.raised or standby.group.busy:
        return loan
    return replace(loan, size=min(loan.size, len(loan.instances) + standby.group.shortfall))
