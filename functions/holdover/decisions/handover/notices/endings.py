"""Tells people when a trouble that they were paged for is over."""

from collections.abc import Iterable, Sequence

from holdover.decisions.handover import coverage
from holdover.decisions.handover.notices import conditions, uncovered
from holdover.decisions.handover.notices.message import Message
from holdover.decisions.handover.view import View
from holdover.model.handovers import Trouble
from holdover.model.replace import replace
from holdover.model.states import Yielded

_NEWS: dict[Trouble, str] = {
    "short": "no longer short of nodes",
    "lost-instances": "no lost instance waits to be replaced any more",
    "uncovered": "no block is about to end uncovered any more",
    "reverted": "somebody's change is no longer in Holdover's way",
    "refused": "no step is being refused any more",
    "jobs-stuck": "no job waits to run again",
    "unlisted": "no longer left half way without an entry",
}
# A notice of that kind tells of the end by itself.
_TOLD_BY: dict[Trouble, tuple[str, ...]] = {
    "short": ("handover-finished", "handover-called-off"),
    "uncovered": ("block-covered",),
    "jobs-stuck": ("job-running",),
}
_ONCE_EACH = frozenset(("refused", "unlisted"))  # their messages' keys start with their names


def over(view: View, *, has_steps: bool) -> list[Trouble]:
    """None while the cluster cannot be read: then all looks quiet."""
    troubles = view.record.troubles if view.seen.nodes_known else ()
    return [one for one in troubles if not _lasts(view, one, has_steps)]


def told_afresh(notified: Iterable[str], ended: Sequence[Trouble]) -> tuple[str, ...]:
    """Without the keys that would keep back the news, should one of these troubles return."""
    return tuple(
        key for key in notified if key.partition("/")[0] not in _ONCE_EACH.intersection(ended)
    )


def told(
    troubles: Sequence[Trouble], ended: Iterable[Trouble], messages: Sequence[Message]
) -> tuple[list[Message], tuple[Trouble, ...]]:
    """The messages with the endings among them, and the troubles that go on."""
    begun = [one.trouble for one in messages if one.trouble and one.severity == "critical"]
    ended, sent = [one for one in ended if one not in begun], list(messages)
    for trouble in ended:
        tellers = (n for n, one in enumerate(sent) if one.kind in _TOLD_BY.get(trouble, ()))
        if (place := next(tellers, None)) is None:
            lines = ("The trouble is over.",)
            sent.append(Message("trouble-ended", "info", _NEWS[trouble], lines, ends=(trouble,)))
        else:
            sent[place] = replace(sent[place], ends=(*sent[place].ends, trouble))
    return sent, tuple(one for one in dict.fromkeys((*troubles, *begun)) if one not in ended)


def _lasts(view: View, trouble: Trouble, has_steps: bool) -> bool:
    move = view.move
    match trouble:
        case "short":
            is_supplied = move and move.has_replacements and not move.exhausted
            waits = move and not (is_supplied and len(view.arrivals(move)) >= move.asked)
            return bool(waits or (not move and (view.deficit or view.group.shortfall)))
        case "lost-instances":
            return conditions.unreplaced(view) is not None
        case "uncovered":
            covers = (one for one in coverage.of_occupied(view) if one.is_uncovered)
            has_come_true = "short" in view.record.troubles and _lasts(view, "short", has_steps)
            return has_come_true or any(uncovered.is_urgent(view, one) for one in covers)
        case "reverted":
            return isinstance(move.origin if move else view.record.state, Yielded) or bool(
                list(conditions.removed_exclusions(view))
            )
        case "refused":
            return has_steps or move is not None  # which may only be waiting to try again
        case "jobs-stuck":
            return bool(view.record.stoppages)
        case "unlisted":
            return False  # or it would not be looked at
