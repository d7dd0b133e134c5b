"""How long a workload's pods take to start, as their own conditions show it."""

from collections.abc import Iterable
from datetime import timedelta
from statistics import median_high

from holdover.model.kube import Pod

BOOT_TIME = timedelta(minutes=5)  # what is allowed for a node that has yet to launch
# A pod that seems to have taken longer has gone unready since, which resets the condition's time.
_LONGEST = timedelta(hours=4)


def start_time(pods: Iterable[Pod]) -> timedelta | None:
    """From scheduled to Ready. The median passes over a pod that flapped soon after its start."""
    times = [took for pod in pods if (took := _took(pod)) is not None]
    return median_high(times) if times else None


def group_start_time(groups: Iterable[Iterable[Pod]]) -> timedelta | None:
    """From a group's first pod being scheduled to its last being Ready: some wait for others."""
    times = []
    for group in groups:
        known = [(pod.status.since("PodScheduled"), _took(pod)) for pod in group]
        if spans := [(at, at + took) for at, took in known if at and took is not None]:
            whole = max(end for _, end in spans) - min(start for start, _ in spans)
            # One that has been replaced by itself since makes that longer than all in turn.
            times.append(min(whole, sum((end - start for start, end in spans), timedelta(0))))
    return median_high(times) if times else None


def _took(pod: Pod) -> timedelta | None:
    status = pod.status
    # A node that flaps resets its pods' Ready condition, but not this one.
    ready = status.since("ContainersReady") or status.since("Ready")
    scheduled = status.since("PodScheduled")
    if not (ready and scheduled) or any(one.restart_count for one in status.container_statuses):
        return None
    return ready - scheduled if scheduled <= ready <= scheduled + _LONGEST else None
