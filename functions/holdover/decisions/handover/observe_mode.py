"""`mode: observe`, and a pause: the same decisions, told instead of carried out."""

from datetime import datetime, timedelta
from typing import assert_never

from holdover.decisions.handover.decide import Decision, concluded, decide, measured
from holdover.decisions.handover.forecast import forecast
from holdover.decisions.handover.notices import readiness, stoppages
from holdover.decisions.handover.notices.message import Forget, Message, Said
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import bullets, count, moment
from holdover.model import states
from holdover.model.groups import Observation
from holdover.model.handovers import Handover
from holdover.model.replace import replace

_ONCE_TOLD = timedelta(minutes=5)
_SOONEST = timedelta(seconds=5)


def report_only(seen: Observation, record: Handover, now: datetime) -> Decision:
    """The record keeps its state, and the group keeps its claim on what it has borrowed."""
    view, acting = View.of(seen, record, now), decide(seen, record, now)
    rests = (acting.record.state, acting.record.is_open) == (record.state, record.is_open)
    if rests and not (view.move or acting.steps):
        notified, troubles = acting.record.notified, acting.record.troubles
        told = view.with_record(replace(view.record, notified=notified, troubles=troubles))
        forget = [] if seen.group.shortfall else [Forget("would/shortage")]
        said = [*forget, *stoppages.still_held(view)]
        decision = concluded(told, said=said, wake_at=max(acting.wake_at, now + _SOONEST))
        decision = replace(decision, notices=acting.notices + decision.notices)
    else:
        news = _paused(view, view.move) if view.move else _would(view, acting)
        said = [*news, *stoppages.still_held(view), *readiness.reports(measured(view))]
        decision = concluded(view, said=said, wake_at=now + _ONCE_TOLD)
    return replace(decision, notices=tuple(replace(n, mode="observe") for n in decision.notices))


def _would(view: View, acting: Decision) -> Said:
    move = acting.record.move
    # An ending block that later reads as ended is still the same piece of news.
    key = f"would/{(move.reservation_id or move.cause) if move else f'{view.now:%F}'}"
    if (move or acting.steps) and key not in view.record.notified:
        plan = [f"{moment(at)}: {step}" for at, step in forecast(view.seen, view.record, view.now)]
        critical = (one for one in acting.notices if one.severity == "critical")
        trouble = [line for one in critical for line in one.lines[1:]]
        lines = (
            move.why if move else "",
            *trouble,
            "Holdover would take these steps:",
            *bullets(plan),
        )
        yield Message("handover-started", "info", "would hand over", lines, key)


def _paused(view: View, move: states.Moving) -> Said:
    old, new = count(len(view.leaving(move)), "old node"), len(view.arrivals(move))
    lines = (
        move.why,
        f"It stopped while {_doing(move.phase)}, with {old} and {new} of "
        f"{count(move.needed, 'replacement')} running.",
        f"The old nodes go at {moment(move.deadline)}, undrained." if move.deadline else "",
        "It goes on from there after `holdover resume`, or once the group's mode is `act` again.",
    )
    key = f"away/paused/{move.since}"
    yield Message("handover-paused", "warning", "a move has stopped half way", lines, key)


def _doing(phase: states.Phase) -> str:
    match phase:
        case states.WaitingForCapacity():
            return "waiting for capacity"
        case states.Launching():
            return "launching replacements"
        case states.WaitingForDrain():
            return "waiting to drain"
        case states.Draining():
            return "draining"
        case states.Removing():
            return "removing the old nodes"
        case _:
            assert_never(phase)
