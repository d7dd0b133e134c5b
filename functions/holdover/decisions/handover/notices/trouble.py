"""What people are told about trouble that no move can mend."""

from typing import assert_never

from holdover.decisions.handover import events as event
from holdover.decisions.handover.notices.message import Message, Said
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, listing
from holdover.model.steps import Attach


def worded(view: View, what: event.Trouble) -> Said:
    lines: tuple[str, ...]
    match what:
        case event.Misconfigured(why):
            lines = why, "Other capacity would fail the same way, so Holdover does not fall back."
            title = "launches are failing"
            yield Message(
                "launch-misconfigured", "critical", title, lines, "short/configuration", "short"
            )
        case event.CapReached(why):
            cap = view.config.max_fallback_nodes
            lines = why, f"Its `maxFallbackNodes`, {cap}, are all in use."
            yield Message(
                "cap-reached", "critical", "short, and at its cap", lines, "short/cap", "short"
            )
        case event.DeadEnd(why, key):
            advice = "Fix its template; until then a standby makes up any shortfall."
            title, lines = "its reservation has ended", (why, f"Its nodes run on. {advice}")
            yield Message("reservation-ended", "warning", title, lines, f"ended/{key}")
        case event.GangPinned(option):
            lines = (
                "Some of its pods are annotated against disruption, have no controller or use an "
                "emptyDir.",
                "Stop the job yourself, or set `drain.force` or `drain.deleteEmptyDirData`.",
            )
            title, key = f"the gang cannot move to {option}", f"blocked/{option.reservation_id}"
            yield Message("move-blocked", "warning", title, lines, key)
        case event.LaunchReverted():
            lines = (
                "They are no longer as Holdover left them. "
                "Terraform or kOps may have reverted them.",
                "Holdover does not change them again until the group is whole and can launch.",
                "Nodes with a deadline are still drained.",
            )
            title = "someone changed its launch settings"
            yield Message("change-reverted", "critical", title, lines, trouble="reverted")
        case event.MaxChanged():
            line = "Holdover keeps that, so an autoscaler can now take the group past "
            title = f"someone set its maximum to {view.group.bounds.max}"
            yield Message("change-reverted", "warning", title, (f"{line}`maxFallbackNodes`.",))
        case event.SizeCut(desired, since):
            lines = (
                "Holdover had raised it, to run the old nodes beside their replacements.",
                "If Auto Scaling ends a node for that, a terminate hook has it drained first.",
                "The move goes on, and launches again any replacement that it still needs.",
                "If the group should be smaller, set its size again once the move is over.",
            )
            title = f"someone lowered its desired capacity to {desired} during a move"
            if since:
                yield Message("change-reverted", "warning", title, lines, f"away/cut/{since}")
        case event.StepRefused(Attach(instances=instances), problem):
            lines = (
                f"Detached just before the block was extended: {listing(instances)}.",
                f"They could not be attached again: {problem}",
                "They run on, and take up room in the block. Attach them, or drain and end them.",
            )
            title = f"{count(len(instances), 'instance')} outside the group"
            yield Message("move-blocked", "critical", title, lines)
        case event.StepRefused():
            lines = (
                f"{what.step.what}: {what.problem}",
                "Holdover tries again every minute. Drains with a deadline go ahead regardless.",
            )
            key = f"refused/{type(what.step).__name__}/{view.now:%F}"
            yield Message("step-refused", "critical", "a step was refused", lines, key, "refused")
        case _:
            assert_never(what)
