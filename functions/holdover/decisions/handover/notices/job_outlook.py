"""What people are told, ahead of a move, of the jobs that it would harm."""

import re
from collections.abc import Iterator, Sequence

from holdover.decisions.handover import fit
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, kubectl_patch
from holdover.decisions.suspension import UNKNOWN_KIND
from holdover.model.groups import Hindrance, Member
from holdover.model.jobs import Flavor, Flavors, Job, JobSurvey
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


def of_flavors(
    view: View, survey: JobSurvey, members: Sequence[Member], option: Option | None
) -> Iterator[Hindrance]:
    """Kueue knows quotas, not nodes: it admits a job to a flavor whose nodes have gone."""
    for flavors in survey.flavors if view.config.gang else ():
        for flavor in flavors.choices:
            jobs = [job for job in survey.jobs if _is_admitted_to(job, flavors, flavor)]
            hosts = [one for one in members if any(one.id in job.instances for job in jobs)]
            lost = fit.lost_labels(view, hosts, option, flavor.node_labels)
            if lost and (fix := _flavor_fix(view, hosts, option, flavors, flavor)):
                selects = ", ".join(f"{key}={flavor.node_labels[key]}" for key in lost)
                names = f"{jobs[0].ref}{f' and {len(jobs) - 1} more' if jobs[1:] else ''}"
                problem = (
                    f"{names} would stay Pending after the move: Kueue's flavor "
                    f"{flavor.name} selects {selects}, which the new nodes lack"
                )
                yield Hindrance(problem, fix)


def placed_by_kueue(view: View, survey: JobSurvey) -> set[str]:
    """The workloads whose node selector is their flavor's, and is chosen anew when they resume."""
    flavors = (flavor for one in survey.flavors for flavor in one.choices)
    selecting = {one.name for one in flavors if one.node_labels and view.config.gang}
    placed = (job for job in survey.jobs if job.admission and job.admission.flavors & selecting)
    return {key for job in placed for key in job.workers.workloads}


def _pod_by_pod(view: View, job: Job) -> Hindrance:
    problem = f"{job.ref}, on {count(job.workers.nodes, 'node')}, will be drained pod by pod"
    if view.config.gang or job.cannot_suspend == UNKNOWN_KIND:
        return Hindrance(f"{problem}: {job.cannot_suspend}", "Stop it yourself, if it would fail.")
    return Hindrance(problem, "If its workers must stop together, give the group `gang: true`.")


def _is_admitted_to(job: Job, flavors: Flavors, flavor: Flavor) -> bool:
    found = job.admission
    return found is not None and found.queue == flavors.queue and flavor.name in found.flavors


def _flavor_fix(
    view: View, hosts: Sequence[Member], option: Option | None, flavors: Flavors, own: Flavor
) -> str | None:
    """None if Kueue would already choose a flavor that suits the new nodes."""
    other = next((one for one in flavors.choices if one != own and one.has_quota), None)
    if other is None or not fit.would_have(view, hosts, option, other.node_labels):
        lost = fit.lost_labels(view, hosts, option, own.node_labels)
        patch = {"spec": {"nodeLabels": dict.fromkeys(lost)}}
        command = kubectl_patch("resourceflavor", own.name, patch)
        quota = "" if own.has_quota else ", and give it quota again"
        return f"No next flavor suits them, so take that out of this one{quota}: {command}"
    if not own.has_quota:
        return None
    empty = {"name": own.resource, "nominalQuota": "0"}
    empty |= {"borrowingLimit": "0"} if flavors.in_cohort else {}
    named = own.quota_path.rsplit("/", 2)[0] + "/name"
    change = [
        {"op": "test", "path": named, "value": own.name},
        {"op": "replace", "path": own.quota_path, "value": empty},
    ]
    command = kubectl_patch("clusterqueue", flavors.queue, change)
    return f"Set its quota to 0, which stops no job, so that {other.name} is chosen: {command}"
