"""What a summary of drains says."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from holdover.decisions.drain.progress import WHY, is_uncounted
from holdover.decisions.notices import workload_texts
from holdover.decisions.notices.wording import bullets, count, listing, moment
from holdover.decisions.workloads.landing import Landing, once_provisioned
from holdover.model.clock import earliest
from holdover.model.config import Config
from holdover.model.drains import Drain, Order
from holdover.model.keys import group_name
from holdover.model.kube import workload_name
from holdover.model.notices import Notice, Severity

Batch = list[tuple[Drain, Order]]
Text = tuple[str, Severity, str, list[str]]

_CAN_END = "drain-failing", "workloads-not-ready"
_UNCORDONED = (
    "Someone uncordoned them. Holdover leaves them until a deadline allows no more waiting."
)
_REPRIEVED = "The deadline has moved, or has passed and left the nodes standing."


def write_notice(
    topic: str, batch: Batch, landings: Sequence[Landing] | None, config: Config, now: datetime
) -> Notice:
    """What has become of the workloads comes first."""
    drain, order = batch[0]
    if topic in ("landing", "recovery"):
        kind, severity, title, lines = workload_texts.closing(landings, WHY[order.cause], now)
    else:
        kind, severity, title, lines = _text(topic, batch)
        deadline = order.deadline if topic == "start" else None
        if deadline and drain.other_drainer == "Karpenter":
            landings = [once_provisioned(one, now) for one in landings or ()]
        news, is_bad = workload_texts.so_far(landings or (), deadline, now)
        severity, lines = "warning" if is_bad and severity == "info" else severity, news + lines
    nodes = listing(sorted(one.node or one.instance_id for one, _ in batch))
    subject = f"{drain.group or drain.cluster}/{order.cause}"
    return Notice(
        at=now,
        kind=kind,
        severity=severity,
        title=f"{group_name(drain.group or drain.cluster)}: {title}",
        lines=(*lines, f"Nodes: {nodes}"),
        cluster=drain.cluster,
        group=drain.group,
        mode="observe" if config.observes(drain.group) else "act",
        trouble=f"{subject}/{kind}" if kind in _CAN_END and severity == "critical" else None,
        ends=tuple(f"{subject}/{one}" for one in _ended(topic, batch)),
    )


def _ended(topic: str, batch: Batch) -> list[str]:
    if topic == "recovery":
        return ["workloads-not-ready"]
    was_failing = any("trouble" in drain.notified for drain, _ in batch)
    goes_on = topic == "start" and not any(drain.trouble for drain, _ in batch)
    return ["drain-failing"] if was_failing and (goes_on or topic in ("end", "called-off")) else []


def _text(topic: str, batch: Batch) -> Text:
    drains, order = [drain for drain, _ in batch], batch[0][1]
    nodes, why = count(len(drains), "node"), f"{WHY[order.cause]}."
    if deadline := earliest(*(one.deadline for _, one in batch)):
        why += f" The deadline is {moment(deadline)}."
    match topic.partition("/")[0]:
        case "ahead":
            return "node-at-risk", "warning", f"{nodes} at risk", [why, _plan(order)]
        case "withdrawn":
            lines = ["AWS has called off the maintenance, or it is done."]
            return "drain-called-off", "info", f"{nodes} no longer at risk", lines
        case "too-late":
            lines = [why, "There was nothing left to drain when Holdover looked."]
            return "node-already-gone", "warning", f"{nodes} already gone", lines
        case "start":
            lines = [why, *_early(order), "Disruption budgets hold until a pod must start to stop."]
            return "drain-started", "info", f"draining {nodes}", lines
        case "observed":
            pods = count(sum(drain.tally.left for drain in drains), "pod")
            obstacles = bullets(line for drain in drains for line in drain.tally.obstacles)
            lines = [why, f"Holdover would cordon {nodes} and evict {pods}.", *obstacles]
            return "drain-started", "info", f"would drain {nodes}", lines
        case "trouble":
            problems = bullets(drain.trouble or "" for drain in drains)
            lines = [why, "Holdover keeps trying. If you can, drain them yourself.", *problems]
            return "drain-failing", "critical", f"cannot drain {nodes}", lines
        case "called-off":
            why = _UNCORDONED if any(drain.overruled for drain in drains) else _REPRIEVED
            return "drain-called-off", "info", f"{nodes} back at work", [why]
    return _end(drains, order, nodes)


def _early(order: Order) -> list[str]:
    if order.timetable is None or not order.timetable.early:
        return []
    names = listing(workload_name(key) for key, _ in order.timetable.early)
    return [f"Moving early: {names}. Other pods stay until {moment(order.timetable.others)}."]


def _merged(remarks: Iterable[str]) -> list[str]:
    """One line for all the pods of which the same is said."""
    by_news: dict[str, list[str]] = {}
    for remark in dict.fromkeys(remarks):
        subject, _, news = remark.partition(" ")
        by_news.setdefault(news, []).append(subject)
    return [
        f"{subjects[0]} {news}" if len(subjects) == 1 else f"Each of {listing(subjects, 3)} {news}"
        for news, subjects in by_news.items()
    ]


def _plan(order: Order) -> str:
    return {
        "drain": f"The drain starts at {moment(order.start)}.",
        "cordon": f"Cordoned, not drained, until {moment(order.lapses or order.start)}.",
    }.get(order.action, "Holdover is set only to report this, so the pods stay where they are.")


def _end(drains: list[Drain], order: Order, nodes: str) -> Text:
    tallies = [drain.tally for drain in drains]
    deleted = sum(tally.deleted for tally in tallies)
    lines = [
        f"{WHY[order.cause]}.",
        f"{count(sum(tally.evicted for tally in tallies), 'pod')} evicted"
        + (f", and {deleted} deleted because eviction was refused." if deleted else "."),
        *bullets(_merged(line for tally in tallies for line in (*tally.obstacles, *tally.remarks))),
        *bullets(drain.trouble for drain in drains if drain.trouble),
    ]
    unfinished = [drain for drain in drains if drain.phase != "drained"]
    if stopping := sum(drain.tally.stopping for drain in unfinished):
        doubt = "Holdover cannot tell whether the shutdown had finished."
        lines.insert(2, f"Last seen shutting down: {count(stopping, 'pod')}. {doubt}")
    missed = [one for one in unfinished if one.tally.left > one.tally.stopping or is_uncounted(one)]
    if missed:
        left = sum(drain.tally.left - drain.tally.stopping for drain in missed)
        seen = f"Last seen on the lost nodes: {count(left, 'pod')}."
        lines.insert(2, seen if left else "Holdover never saw the lost nodes' pods.")
        title = f"{count(len(missed), 'node')} lost before the drain ended"
        return "drain-incomplete", "critical", title, lines
    if stopping:
        went = count(sum(drain.tally.stopping > 0 for drain in unfinished), "node")
        return "drain-finished", "warning", f"{went} went while pods were stopping", lines
    clean = not deleted and not any(tally.left for tally in tallies)
    return "drain-finished", "info" if clean else "warning", f"{nodes} drained", lines
