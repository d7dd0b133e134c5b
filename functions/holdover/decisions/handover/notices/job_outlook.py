"""What people are told, ahead of a move, of the jobs that it would harm."""

import re
from collections.abc import Iterator, Sequence

from holdover.decisions.handover import fit, flavors
from holdover.decisions.handover.flavors import Assignment
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, kubectl_patch, listing
from holdover.decisions.suspension import UNKNOWN_KIND
from holdover.model.groups import Hindrance, Member
from holdover.model.jobs import Flavor, Job, JobSurvey
from holdover.model.kube import ACCELERATORS
from holdover.model.options import Option

# By minor version, the first patch release in which a resumed Job's status can be written again.
_RESUME_FIXED_IN = {32: 10, 33: 6, 34: 2}


def hindrances(view: View, survey: JobSurvey) -> Iterator[Hindrance]:
    """Those that hold for any move."""
    running = [job for job in survey.jobs if job.is_running]
    for job in running:
        if job.workers.nodes > 1 and (job.cannot_suspend or not view.config.gang):
            yield _pod_by_pod(view, job)
    version = re.match(r"v1\.(\d+)\.(\d+)", survey.kubernetes_version)
    minor, patch = map(int, version.groups()) if version else (0, 0)
    has_batch_job = any(key.startswith("Job/") for job in running for key in job.workers.workloads)
    if view.config.gang and has_batch_job and patch < (fixed := _RESUME_FIXED_IN.get(minor, 0)):
        yield Hindrance(
            f"On Kubernetes 1.{minor}.{patch}, a resumed Job's status may never be updated again",
            f"Upgrade the control plane to 1.{minor}.{fixed} or later.",
        )


def of_flavors(view: View, members: Sequence[Member], option: Option | None) -> Iterator[Hindrance]:
    """Kueue knows quotas, not nodes: it admits a job to a flavor whose nodes have gone."""
    by_flavor: dict[tuple[str, str], tuple[Assignment, list[Job]]] = {}
    for job in view.seen.jobs:
        for one in flavors.assignments(view, job):
            by_flavor.setdefault((one.queue, one.flavor.name), (one, []))[1].append(job)
    for found, jobs in by_flavor.values():
        hosts = [one for one in members if any(one.id in job.instances for job in jobs)]
        labels = found.flavor.node_labels
        lost = fit.lost_labels(view, hosts, option, labels)
        suitable = (c for c in found.choices if fit.would_have(view, hosts, option, c.node_labels))
        other = next((one for one in suitable if found.has_quota(one)), None)
        if lost and (found.has_quota(found.flavor) or other is None):
            will = "may" if other in found.candidates else "would"
            problem = (
                f"{listing((str(job.ref) for job in jobs), 3)} {will} stay Pending after the move: "
                f"Kueue's flavor {found.flavor.name} selects "
                f"{listing(f'{key}={labels[key]}' for key in lost)}, which the new nodes lack"
            )
            fix = _without_quota(view, found, other) if other else _without_labels(found, lost)
            yield Hindrance(problem, fix)


def _pod_by_pod(view: View, job: Job) -> Hindrance:
    problem = f"{job.ref}, on {count(job.workers.nodes, 'node')}, will be drained pod by pod"
    if view.config.gang or job.cannot_suspend == UNKNOWN_KIND:
        return Hindrance(f"{problem}: {job.cannot_suspend}", "Stop it yourself, if it would fail.")
    return Hindrance(problem, "If its workers must stop together, give the group `gang: true`.")


def _without_quota(view: View, found: Assignment, other: Flavor) -> str:
    own, in_cohort = found.flavor, view.seen.cluster_queues[found.queue].in_cohort
    resource = max(sorted(found.resources), key=lambda name: name.startswith(ACCELERATORS))
    path = f"{own.path}/resources/{list(own.has_quota).index(resource)}"
    empty = {"name": resource, "nominalQuota": "0"} | ({"borrowingLimit": "0"} if in_cohort else {})
    change = [
        {"op": "test", "path": f"{own.path}/name", "value": own.name},
        {"op": "replace", "path": path, "value": empty},
    ]
    command = kubectl_patch("clusterqueue", found.queue, change)
    # Past its queue's quota a job counts as borrowing, and the cohort may reclaim that.
    when = (
        " just before the drain, or the cohort may preempt it"
        if in_cohort
        else ", which stops no job"
    )
    return f"So that {other.name} is chosen, set its quota to 0{when}: {command}"


def _without_labels(found: Assignment, keys: list[str]) -> str:
    own = found.flavor
    command = kubectl_patch(
        "resourceflavor", own.name, {"spec": {"nodeLabels": dict.fromkeys(keys)}}
    )
    quota = "" if found.has_quota(own) else ", and give it quota again"
    return f"No other flavor suits them, so take that out of this one{quota}: {command}"
