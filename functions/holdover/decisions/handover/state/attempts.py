"""Judges the option that a move is trying, and the replacements that it has given."""

from datetime import datetime, timedelta

from holdover.decisions import failures
from holdover.decisions.handover import capacity, gangs, replacements
from holdover.decisions.handover.state import choosing, phases
from holdover.decisions.handover.view import View, has_pods, ids
from holdover.decisions.notices.wording import count
from holdover.model.duration import format_duration
from holdover.model.groups import LaunchFailure
from holdover.model.options import PassedOver
from holdover.model.replace import replace
from holdover.model.states import Attempt, Moving, WaitingForCapacity

# After one failure, Auto Scaling tries the group's other zones and types.
_AFTER_A_FAILURE = timedelta(minutes=1)
_WITHOUT_A_WORD = timedelta(minutes=5)
_LATE_START = timedelta(minutes=30)


def judged(view: View, move: Moving) -> Moving:
    """The move with useless replacements rejected, and its attempt given up if that has failed."""
    move = _without_needless(view, _without_stragglers(view, move))
    if move.attempt is None:
        return move
    if reason := _why_option_is_lost(view, move, move.attempt):
        return given_up(view, move, reason)
    # The rung below costs more, so this one's time runs only while it can launch.
    restarted = with_time_restarted(view, move)
    if choosing.can_avoid_hold_up(view, move):
        return replace(move, supply=None)
    if _has_had_no_chance(view, move):
        return restarted
    if view.waits_for_capacity(move):
        late = _starts_late(view, move)
        return given_up(view, move, "it did not start on time") if late else restarted
    if isinstance(move.phase, WaitingForCapacity):  # a launch that failed meanwhile came too early
        return restarted
    reason = _why_launches_failed(view, move, move.attempt)
    return given_up(view, move, reason) if reason else move


def with_time_restarted(view: View, move: Moving) -> Moving:
    return replace(move, supply=replace(move.attempt, since=view.now)) if move.attempt else move


def given_up(view: View, move: Moving, reason: str) -> Moving:
    """The move without its current option."""
    return replace(
        move,
        supply=None,
        passed_over=(*move.passed_over, PassedOver(move.option, reason)),
        rejected=move.rejected + ids(gangs.useless(view, move)),
    )


def gives_up_at(view: View, move: Moving, attempt: Attempt) -> datetime:
    """When an option that launches nothing more has failed."""
    latest = max([attempt.since, *(one.instance.launched_at for one in view.arrivals(move))])
    failed = (one.at + _AFTER_A_FAILURE for one in _own_failures(view, move, attempt))
    return min([latest + _WITHOUT_A_WORD, *failed])


def _without_stragglers(view: View, move: Moving) -> Moving:
    """Rejects the replacements that never became Ready. They cost as much as those that did."""
    if not (view.seen.nodes_known and move.needed) or phases.has_replacements(view, move):
        return move
    late = [
        one
        for one in view.arrivals(move)
        if not replacements.is_usable(view, move, one)
        and view.reached(one.instance.launched_at + view.config.ready_time)
    ]
    move, attempt = replace(move, rejected=move.rejected + ids(late)), move.attempt
    if attempt and any(m.instance.launched_at >= attempt.since - _AFTER_A_FAILURE for m in late):
        lacks = replacements.lacks(view, move, late[0])
        waited = format_duration(view.config.ready_time)
        reason = f"{count(len(late), 'instance')} did not {lacks} in {waited}"
        return given_up(view, move, reason)
    return move


def _without_needless(view: View, move: Moving) -> Moving:
    """Rejects idle replacements beyond the owner's size.

    The group's own capacity can return just as a standby is asked to make up for it, and a launch
    can succeed just as it is given up.
    """
    arrivals = view.arrivals(move)
    # Above its desired capacity, a group is only replacing one node with another.
    size = len(view.staying(move) + arrivals) - max(len(view.seen.members) - view.group.desired, 0)
    extra = min(size - view.owner_size, len(arrivals) - move.needed)
    if extra <= 0 or not view.seen.nodes_known:
        return move
    idle = [one for one in arrivals if (one.standby or move.exhausted) and not has_pods(one)]
    return replace(move, rejected=move.rejected + ids(idle[:extra]))


def _why_option_is_lost(view: View, move: Moving, attempt: Attempt) -> str | None:
    option = move.option
    if option.reservation_id and capacity.is_spent(view, option):
        return "it has ended"
    if option.standby and option.standby not in view.seen.standbys:
        return "it has been deleted"
    updates = [one for one in _own_failures(view, move, attempt) if one.of_update]
    return f"the update failed: {updates[0].message}" if updates else None


def _has_had_no_chance(view: View, move: Moving) -> bool:
    """The group is held up or busy, or a crash or an outage has kept Holdover from asking."""
    group = view.launching_group(move.option)
    if group.held_up and view.unfilled(move):
        return True
    if group.busy:
        return bool(view.unfilled(move) or not move.option.standby)
    unasked = not view.launch_is_read_back or view.unfilled(move) > group.shortfall
    return view.seen.follows_failure and unasked


def _starts_late(view: View, move: Moving) -> bool:
    block = view.seen.reservations.get(move.option.reservation_id or "")
    overdue = block and block.start and view.reached(block.start + _LATE_START)
    return bool(overdue) and not view.must_empty_first(move)


def _why_launches_failed(view: View, move: Moving, attempt: Attempt) -> str | None:
    arrivals, failed = view.arrivals(move), _own_failures(view, move, attempt)
    if split := gangs.split(view, move):
        return split
    if view.unfilled(move):
        if not view.reached(gives_up_at(view, move, attempt)):
            return None
        if failure := failures.most_telling(failed):
            return failures.describe(failure)
        return f"nothing was launched in {format_duration(_WITHOUT_A_WORD)}"
    if len(arrivals) < move.needed:
        return "it had room for only some of the nodes"
    is_stuck = not view.launch_is_read_back and view.reached(attempt.since + _WITHOUT_A_WORD)
    return "the change did not take effect" if is_stuck and not arrivals else None


def _own_failures(view: View, move: Moving, attempt: Attempt) -> list[LaunchFailure]:
    """The failures of this attempt. A mixed group on on-demand goes on trying Spot as well."""
    return [
        one
        for one in view.failures(move.option)
        if (one.of_update or one.at >= attempt.since) and one.id not in attempt.earlier_failures
        if not (move.option.market == "on-demand" and failures.is_about_spot(one))
    ]
