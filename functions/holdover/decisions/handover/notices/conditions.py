"""What people should know about a group even when nothing is moving. Each is told once."""

from datetime import datetime, timedelta

from holdover.decisions.handover import capacity, hindrances, standbys
from holdover.decisions.handover.notices import readiness
from holdover.decisions.handover.notices.message import Forget, Message, Said
from holdover.decisions.handover.strategies.node_pool import exclusion_name
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, moment
from holdover.decisions.reservations import is_ending, standing
from holdover.model.capacity import Reservation
from holdover.model.keys import group_name
from holdover.model.options import OWN

_DAY = timedelta(days=1)
_EMPTY_FOR = timedelta(minutes=15)


def of(before: View, view: View) -> Said:
    if not (view.move or view.group.shortfall):
        yield Forget("short/")
    for lifted in before.undo.exclusions.keys() - view.undo.exclusions.keys():
        yield Forget(f"reverted/{lifted}")
    if view.strategy.provisions_itself:
        yield from removed_exclusions(view)
    else:
        yield from _reminder(view)
        yield from _hands_off(view)
        yield from _held_up(view)
        yield from _past_cap(view)
        yield from _crowded_standbys(view)
        yield unreplaced(view) or Forget("dead-instances")
        yield from _rolling_update(view)
        if lines := tuple(standbys.mismatches(view)):
            title, key = "a standby may not take its pods", f"standby/{list(lines)}"[:300]
            yield Message("standby-mismatch", "warning", title, lines, key)
        for reservation in capacity.targets(view, view.record.state.option):
            yield from _reservation(view, reservation)
    yield from readiness.reports(view)


def told_empty_at(block: Reservation) -> datetime | None:
    """When people hear of a block that has started, and that runs nothing."""
    is_empty = block.kind == "block" and block.state == "active" and block.available >= block.size
    return block.start + _EMPTY_FOR if is_empty and block.start else None


def removed_exclusions(view: View) -> Said:
    for key, state in view.undo.exclusions.items():
        if state == "standing" and key not in view.seen.excluded and not view.group.hands_off:
            lines = (
                f"Karpenter may launch into {exclusion_name(key)} again. "
                "GitOps may have reverted the pool.",
                "Holdover does not add it again. It still drains the block's nodes, but leaves "
                "their NodeClaims, so that Karpenter finds no new room there.",
            )
            title = "someone removed Holdover's requirement"
            yield Message(
                "change-reverted", "critical", title, lines, f"reverted/{key}", "reverted"
            )


def _reminder(view: View) -> Said:
    original, hours = view.undo.original, view.record.meter.node_hours
    if original and view.billed and (days := (view.now - original.since) // _DAY):
        lines = (
            f"Since {moment(original.since)}: {hours:,.0f} node-hours so far.",
            f"Launches go to {view.record.state.option}.",
        )
        title = f"{count(len(view.billed), 'node')} still on the fallback"
        key = f"reminder/{original.since + days * _DAY:%F}"
        yield Message("fallback-reminder", "warning", title, lines, key)


def _hands_off(view: View) -> Said:
    """Said only when it matters: the group is short, or its capacity is ending."""
    if not (view.group.hands_off and view.config.fallback):
        return
    is_short = view.group.shortfall and view.seen.failures
    if is_short or capacity.ending_block(view) or capacity.is_spent(view, OWN):
        lines = (
            f"Holdover does not change this group: {view.group.hands_off}.",
            "Its nodes are still drained before their deadlines.",
        )
        key = f"hands-off/{view.now:%F}"
        yield Message("group-left-alone", "warning", "its ladder is not used", lines, key)


def _held_up(view: View) -> Said:
    """Said only when it matters: a move waits for it, or the group is short."""
    move = view.move
    waits = move is not None and view.unfilled(move) > 0
    group = view.launching_group(move.option) if move and waits else view.group
    is_short = view.group.shortfall and not (move or group.refreshing)
    if (waits or is_short) and (hindrance := hindrances.hold_up(group)):
        lines = (
            str(hindrance),
            "Holdover keeps its rungs until then. Nodes with a deadline are still drained.",
        )
        title, key = "nothing can launch", "short/held-up"
        yield Message("launches-held-up", "critical", title, lines, key, "short")


def _past_cap(view: View) -> Said:
    """A mixed group's maximum cannot tell a rung's types from its own."""
    cap, used = view.config.max_fallback_nodes, len(view.strategy.in_other_pools(view.seen.members))
    if not (cap and used > cap and view.undo.original):
        yield Forget("past-cap")
    elif not view.move:
        lines = (
            f"It runs {used} nodes of a rung's types, and `maxFallbackNodes` is {cap}.",
            "While it is on that rung, all that it launches by itself goes there too.",
            "Holdover removes none of them for that. Lower the group's size, or raise the cap.",
        )
        yield Message("cap-reached", "warning", "past its cap", lines, "past-cap")


def _crowded_standbys(view: View) -> Said:
    """A standby that its owner keeps nodes in by a minimum is a group in its own right."""
    cap = view.config.max_fallback_nodes or 0
    for key, standby in view.seen.standbys.items() if not view.move else ():
        group, once = standby.group, f"crowded/{key}/"
        others = len(group.ids.difference(view.listed, standby.lent))
        is_spare = not (standby.reservation_id or standby.has_ladder or group.bounds.min)
        if not (is_spare and others and others + len(view.fallback) > cap):
            yield Forget(once)
            continue
        lines = (
            f"With those, the fallback is past `maxFallbackNodes`, {cap}.",
            "An autoscaler may have launched them. Holdover neither counts nor removes them.",
        )
        title = f"standby {group_name(key)} runs {count(others, 'node')} of its own"
        yield Message("cap-reached", "warning", title, lines, once)


def unreplaced(view: View) -> Message | None:
    """A group that keeps its dead instances never looks short, so no move starts."""
    dead = len(view.group.instances) - len(view.seen.members)
    dead -= sum(one.pending for one in view.group.instances)
    if not (dead and (hindrance := hindrances.to_replacing(view))):
        return None
    title, lines = f"{count(dead, 'lost instance')} will not be replaced", (str(hindrance),)
    return Message("launches-held-up", "critical", title, lines, "dead-instances", "lost-instances")


def _rolling_update(view: View) -> Said:
    if view.group.is_kops and view.undo.copies and view.undo.original:
        lines = (
            "It uses a copy of its launch template, so kOps marks nodes as NeedsUpdate.",
            "`kops rolling-update` would replace them, and their capacity may not come back.",
            "Leave this instance group out until Holdover has put its template back.",
        )
        title, key = "do not roll it with kOps for now", f"kops/{view.undo.original.since}"
        yield Message("rolling-update-unsafe", "warning", title, lines, key)


def _reservation(view: View, one: Reservation) -> Said:
    if standing(one) == "unknown":
        lines = (
            "Holdover does not know what that state means, so it does not act on it.",
            "If launches start to fail, it falls back as usual.",
        )
        title = f"reservation {one.id} is {one.state}"
        yield Message("reservation-state", "warning", title, lines, f"state/{one.id}/{one.state}")
    at = told_empty_at(one)
    if at and view.reached(at) and not (view.move or is_ending(one, view.config, view.now)):
        lines = (
            f"It has room for {one.size} {one.instance_type} until "
            f"{moment(one.end or view.now)}, and runs nothing.",
            "Scale the group up to use it.",
        )
        title = f"block {one.id} is paid for and empty"
        yield Message("block-empty", "warning", title, lines, f"empty/{one.id}/{view.now:%F}")
