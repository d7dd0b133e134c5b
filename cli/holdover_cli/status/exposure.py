"""What a pause leaves exposed."""

from collections.abc import Iterator
from datetime import datetime

from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.decisions.notices.wording import moment, resume_command
from holdover.model.keys import group_name
from holdover.model.replace import replace
from holdover_cli.account import explain
from holdover_cli.output import Output, section
from holdover_cli.status.report import Deadline, read_status
from holdover_cli.status.text import deadline_lines


class Exposure(Output, frozen=True, kw_only=True):
    paused: bool = True
    changed: bool
    group: str | None = None
    until: datetime | None = None
    exposed: list[Deadline] = []
    open_handovers: list[str] = []
    unknown: list[str] = []

    def lines(self, now: datetime) -> Iterator[str]:
        state = "Paused" if self.changed else "Already paused"
        where = f" in {self.group}" if self.group else ""
        end = moment(self.until) if self.until else f"`{resume_command(self.group)}`"
        yield f"{state}. Nothing is drained or launched{where} until {end}."
        yield "Until then, pods die with any node that EC2 takes, Spot nodes included."
        if not (self.exposed or self.unknown):
            yield "No deadline is known now."
        yield from section("Deadlines left exposed", self._deadlines(now))
        yield from section("Left as they stand, with any fallback nodes", self.open_handovers)
        yield from section("Not known", self.unknown)

    def _deadlines(self, now: datetime) -> Iterator[str]:
        for deadline in self.exposed:
            yield from deadline_lines(deadline, now)
            start = deadline.launch_at or deadline.drain_at or now
            yield f"  Resume by {moment(start)}." if start > now else "  Work on it is due now."


def read_exposure(
    services: Services, scope: str | None, until: datetime | None, *, changed: bool
) -> Exposure:
    """The pause is in force by now, and a failure here must not suggest otherwise."""
    name = scope and group_name(scope)
    known = Exposure(changed=changed, group=name, until=until and until.replace(microsecond=0))
    try:
        status = read_status(services)
    except AWS_ERRORS as error:
        return replace(known, unknown=[f"The deadlines: {explain(error)}"])
    exposed = [
        one
        for one in status.deadlines
        if one.drain_at and not one.observed and name in (None, one.group)
        if until is None or (one.launch_at or one.drain_at) < until
    ]
    return replace(
        known,
        exposed=exposed,
        open_handovers=[h.group for h in status.handovers if h.open and name in (None, h.group)],
        unknown=[*status.unknown, *status.unreadable],
    )
