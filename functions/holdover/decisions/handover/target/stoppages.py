"""Follows each job from its suspension until its workers are Ready: resumed is not running."""

from datetime import datetime, timedelta

from holdover.decisions.handover import events as event
from holdover.decisions.handover.target.jobs import Jobs, is_holdovers
from holdover.decisions.handover.view import View
from holdover.decisions.workloads.landing import PATIENCE
from holdover.decisions.workloads.start_times import BOOT_TIME
from holdover.model.jobs import Job, Stoppage
from holdover.model.replace import replace

FOLLOWED_FOR = timedelta(days=1)
_TO_BE_ADMITTED = timedelta(minutes=1)


def of(view: View, jobs: Jobs) -> tuple[tuple[Stoppage, ...], list[event.JobEvent]]:
    """The stoppages that go on, and the news of them."""
    if not view.seen.nodes_known:
        return view.record.stoppages, []
    going_on, running, stuck = [], [], []
    for job in view.seen.jobs:
        stoppage = _updated(view, job, jobs)
        if stoppage is None:
            continue
        since = stoppage.may_run_since
        if since and job.is_running and _has_its_workers(view, job, stoppage):
            running.append((job, stoppage))
            continue
        if since and (job.failed or view.reached(stuck_at(view, job, stoppage))):
            stuck.append((job, stoppage))
        if not (job.failed or (since and view.reached(since + FOLLOWED_FOR))):
            going_on.append(stoppage)
    events: list[event.JobEvent] = [event.JobsRunning(tuple(running))] if running else []
    return tuple(going_on), events + ([event.JobsStuck(tuple(stuck))] if stuck else [])


def stuck_at(view: View, job: Job, stoppage: Stoppage) -> datetime:
    """When a resumed job should be running."""
    since = stoppage.may_run_since or view.now
    if job.awaits_admission:
        return since + _TO_BE_ADMITTED
    boot_time = BOOT_TIME if view.strategy.provisions_itself else timedelta(0)
    return since + boot_time + stoppage.start_time + PATIENCE


def _updated(view: View, job: Job, jobs: Jobs) -> Stoppage | None:
    """None for a job that Holdover has not stopped, or that is no longer its concern."""
    known = next((one for one in view.record.stoppages if one.job == job.ref), None)
    if job.ref in jobs.suspended:
        return replace(known or _begun(view, job), may_run_since=None)
    if job.ref in view.undo.suspended_jobs and is_holdovers(job):  # this pass resumes it
        return replace(known or _begun(view, job), may_run_since=view.now)
    if known is None or known.may_run_since is None:
        return None
    if job.suspended or (job.finished and not job.failed):
        return None
    queue = view.seen.cluster_queues.get(known.queue or "")
    is_in_line = job.admission and job.awaits_admission and job.admission.is_queued
    is_held_back = is_in_line and queue and queue.held_until
    return replace(known, may_run_since=view.now) if is_held_back else known


def _begun(view: View, job: Job) -> Stoppage:
    return Stoppage(
        job=job.ref,
        since=view.now,
        workers=job.workers.live,
        start_time=job.workers.start_time,
        demand=job.demand,
        queue=job.admission.queue if job.admission else None,
    )


def _has_its_workers(view: View, job: Job, stoppage: Stoppage) -> bool:
    """An elastic job may come back with fewer. That shows only when no more appear."""
    workers = job.workers
    has_all = workers.ready + workers.succeeded >= stoppage.workers
    is_final = has_all or view.reached(stuck_at(view, job, stoppage))
    return 0 < workers.ready == workers.live and is_final
