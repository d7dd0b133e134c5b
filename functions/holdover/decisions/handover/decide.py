"""One pass through the stages, from an observation to a decision."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from holdover.decisions.handover import (
    coverage,
    drift,
    meter,
    notices,
    state,
    steps,
    target,
    timetables,
    waking,
)
from holdover.decisions.handover.events import StepRefused
from holdover.decisions.handover.notices import endings, message
from holdover.decisions.handover.state import attempts
from holdover.decisions.handover.steps import undo_log
from holdover.decisions.handover.view import View
from holdover.model.groups import Observation
from holdover.model.handovers import Entry, Handover, Trouble
from holdover.model.notices import Notice
from holdover.model.records import Claim
from holdover.model.replace import replace
from holdover.model.steps import Attach, CopyTemplate, MarkingStep, Step, UpdateGroup
from holdover.model.usage import FallbackDay

_HISTORY_KEPT = 40
_ERRORS_PASS_IN = timedelta(minutes=1)
_ASK_AGAIN = timedelta(seconds=10)


class Decision(Struct, frozen=True):
    """The outcome of a pass. The record, notices and claim are stored before any step is taken."""

    record: Handover
    steps: tuple[Step, ...]
    notices: tuple[Notice, ...]
    claim: Claim | None
    wake_at: datetime
    days: tuple[FallbackDay, ...] = ()


def decide(seen: Observation, record: Handover, now: datetime) -> Decision:
    view = View.of(seen, record, now)
    if doubt := drift.doubt(view):
        return concluded(view.with_record(doubt.record), wake_at=doubt.until)
    drifted = drift.take_in(view)
    before = measured(drifted.view)
    record, happened = state.advance(before, drifted.events)
    view = before.with_record(record)
    wanted = target.of(view)
    todo = steps.toward(view, wanted)
    record, closed = undo_log.noted(view, wanted, todo)
    if not any(isinstance(one, MarkingStep) for one in todo):
        record = replace(record, pacing=replace(record.pacing, cluster_failing_since=None))
    after = view.with_record(record)
    events = *drifted.events, *happened, *closed, *wanted.gang.events
    said = notices.of_pass(before, after, events)
    ended = endings.over(after, has_steps=bool(todo))
    return concluded(after, todo, said, wake_at=waking.next_look(before, after), ended=ended)


def measured(view: View) -> View:
    """The view with what the fallback has used, and how early the next move must start."""
    lead, least = timetables.lead(view), coverage.least_launch_time(view)
    memory = replace(view.record.memory, lead=lead, least_launch_time=least)
    return view.with_record(replace(meter.read(view), memory=memory))


def refused(
    seen: Observation, record: Handover, now: datetime, step: Step, problem: str
) -> Decision:
    """What follows when a step is refused. If it was part of an attempt, that option has failed."""
    if isinstance(step, CopyTemplate | UpdateGroup):  # there is nothing to wait to read back
        record = replace(record, written=replace(record.written, asked_at=None))
    view = View.of(seen, record, now)
    move = view.move
    if isinstance(step, UpdateGroup) and step.launch and view.copy_is_new:
        # AWS's words for a template that it does not know yet are not published, so any will do.
        waiting = attempts.with_time_restarted(view, move) if move else view.record.state
        waits = view.with_record(replace(view.record, state=waiting))
        return concluded(waits, wake_at=now + _ASK_AGAIN)
    # Once the replacements have launched, a later change says nothing about their option.
    is_trying = move and move.attempt and (view.unfilled(move) or not view.arrivals(move))
    if move and is_trying and isinstance(step, CopyTemplate | UpdateGroup):
        move = attempts.given_up(view, move, f"AWS refused the change: {problem}")
        return concluded(view.with_record(replace(view.record, state=move)), wake_at=now)
    if isinstance(step, Attach):
        view = view.with_record(state.without_detached(view, step.instances))
    said = notices.of_events(view, [StepRefused(step, problem)])
    return concluded(view, said=said, wake_at=now + waking.WHILE_SHORT)


def failed(
    seen: Observation, record: Handover, now: datetime, step: Step, problem: str
) -> Decision:
    """What follows an error of the cluster's that may pass. One that does not is a refusal."""
    since = record.pacing.cluster_failing_since or now
    if now - since >= _ERRORS_PASS_IN:
        return refused(seen, record, now, step, problem)
    record = replace(record, pacing=replace(record.pacing, cluster_failing_since=since))
    return concluded(View.of(seen, record, now), wake_at=now + _ASK_AGAIN)


def restore(view: View) -> Decision:
    """Puts the owner's settings back now, and removes no node. Give it a view from `drift`."""
    record, _ = state.give_way(view)
    given_way = view.with_record(record)
    wanted = target.restored(given_way)
    todo = steps.toward(given_way, wanted)
    record, closed = undo_log.noted(given_way, wanted, todo)
    said = notices.of_events(given_way, closed)
    ended = [one for one in record.troubles if one == "unlisted" and not todo]
    return concluded(view.with_record(record), todo, said, wake_at=view.now, ended=ended)


def concluded(
    view: View,
    todo: Sequence[Step] = (),
    said: message.Said = (),
    *,
    wake_at: datetime,
    ended: Sequence[Trouble] = (),
) -> Decision:
    """The decision for a view's record, with its news and steps added to the history."""
    messages, notified = message.to_send(view.record, said)
    messages, troubles = endings.told(view.record.troubles, ended, messages)
    notified, history = endings.told_afresh(notified, ended), view.record.history
    for text in (*(one.title for one in messages), *map(str, todo)):
        if not history or history[-1].text != text:
            history = (*history, Entry(view.now, text))
    record = replace(
        view.record, notified=notified, troubles=troubles, history=history[-_HISTORY_KEPT:]
    )
    sent = tuple(message.notice(record, one, view.now) for one in messages)
    record, days = meter.filed(record, view.now)
    return Decision(record, tuple(todo), sent, _claim(view), wake_at, days)


def _claim(view: View) -> Claim | None:
    """What other groups must not count on: borrowed nodes, and room that is about to be filled."""
    claim = Claim(borrowed=tuple(key for one in view.undo.loans.values() for key in one.instances))
    if (move := view.move) and view.unfilled(move):
        reservation_id, standby = move.option.reservation_id, move.option.standby
        if reservation_id or standby:
            claim = replace(claim, count=view.unfilled(move), reservation_id=reservation_id)
            claim = replace(claim, standby=standby if view.to_launch(standby) else None)
    return None if claim == Claim() else claim
