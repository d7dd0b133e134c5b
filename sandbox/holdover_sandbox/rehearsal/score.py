"""What the sandbox counted, and how that compares with a scenario's expectations."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct, structs

from holdover_sandbox.kube.kubelet import Fate, PodReport
from holdover_sandbox.rehearsal.notice_kinds import ALWAYS_COUNTED
from holdover_sandbox.rehearsal.scenario import Expectations


class Score(Struct, rename="camel", frozen=True, kw_only=True):
    """The figures of one rehearsal."""

    pods_moved: int
    pods_killed: int
    pods_pending: int
    pod_minutes_pending: float = 0
    pods_cut_short: int
    replica_minutes_lost: float
    workloads_down: int
    budgets_broken: int
    job_minutes_stopped: float = 0
    nodes_drained: int
    nodes_cordoned: int
    healthy_nodes_removed: int
    node_hours: float
    changes: int
    slack_messages: int
    nodes: dict[str, int]  # by "market type", at the end
    notices: dict[str, int]  # by kind
    figures: dict[str, float] = {}  # from the simulated controllers
    dead_letters: int
    handler_errors: int

    def shortfalls(self, expectations: Expectations) -> Iterator[str]:
        for field in structs.fields(self):
            found = getattr(self, field.name)
            # What a scenario has no way to allow must be zero.
            expected = getattr(expectations, field.name, "0")
            if isinstance(expected, dict):
                counted = ALWAYS_COUNTED & found.keys() if field.name == "notices" else found
                for key in sorted({*expected, *counted}):
                    label = f"{field.encode_name}[{key}]"
                    yield from _compare(label, found.get(key, 0), expected.get(key, "0"))
            elif expected is not None:
                yield from _compare(field.encode_name, found, expected)


def pods_moved(reports: list[PodReport]) -> int:
    """Those that shut down cleanly, and for which another of their workload became Ready."""
    stopped = Counter(report.app for report in reports if report.fate is Fate.STOPPED)
    started = Counter(report.app for report in reports if report.fate is Fate.STARTED)
    return (stopped & started).total()


def node_hours(lives: list[tuple[datetime, datetime]]) -> float:
    return round(sum((end - start) / timedelta(hours=1) for start, end in lives), 2)


def _compare(label: str, found: float, bounds: str) -> Iterator[str]:
    least, is_range, most = bounds.partition("..")
    if not float(least or 0) <= found <= float((most or math.inf) if is_range else least):
        yield f"{label} is {found}, not {bounds}"
