"""When the troubles of a drain are told as ended."""

from datetime import timedelta

from msgspec.structs import replace

from holdover.decisions.notices.drain_summaries import mark_notified, report_of, summaries
from holdover.decisions.workloads.landing import Landing
from holdover.model.config import ClusterConfig, Config
from holdover.model.drains import Drain, Order, Tally
from tests.support.world import at

CONFIG = Config("act", (ClusterConfig("c"),))
CAUSE, WORKLOAD, MINUTE = "spot-interruption", "default/Deployment/web", timedelta(minutes=1)
FAILING, STRANDED = (f"g/{CAUSE}/{kind}" for kind in ("drain-failing", "workloads-not-ready"))


def drain(name, **fields):
    orders = {CAUSE: Order(cause=CAUSE, at=at(0), start=at(0))}
    return Drain(
        instance_id=name, cluster="c", node=name, group="g", orders=orders, cause=CAUSE, **fields
    )


def told(drains, minute, landings=()):
    """Each notice's trouble and what it ends, and the drains once they are sent."""
    said = []
    for summary in list(summaries(drains, at(minute))):
        if report := report_of(summary, landings, CONFIG, at(minute)):
            said += [(report.notice.trouble, *report.notice.ends)] if report.notice else []
            drains = [mark_notified(d, report.topics) if d in summary.drains else d for d in drains]
    return said, drains


def test_a_failure_ends_only_with_the_last_node_and_also_when_it_is_called_off():
    said, (a, b) = told([drain(name, trouble="Forbidden") for name in "ab"], 1)
    assert said == [(FAILING,)]
    said, (a, b) = told([replace(a, trouble=None, phase="draining"), b], 2)
    assert said == [(None,)]
    assert told([a, replace(b, closed_at=at(3))], 3)[0] == [(None, FAILING)]


def test_workloads_that_were_paged_for_are_followed_until_they_are_ready():
    tally = Tally(evicted=1, workloads={WORKLOAD: MINUTE})
    done = drain("a", phase="drained", finished_at=at(0), tally=tally, notified=("start", "end"))
    down, up = (
        [Landing(workload=WORKLOAD, start_time=MINUTE, wanted=1, ready=ready)] for ready in (0, 1)
    )
    said, drains = told([done], 30, down)
    assert (said, told(drains, 60, down)) == ([(STRANDED,)], ([], drains))
    assert told(drains, 90, up)[0] == [(None, STRANDED)]
    assert list(summaries(told(drains, 13 * 60, down)[1], at(14 * 60))) == []
