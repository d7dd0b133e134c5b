"""The in-memory group of the handover's tests, with one job that has a worker on every node."""

from datetime import timedelta

from msgspec.structs import replace

from holdover.model import steps
from holdover.model.drains import Order
from holdover.model.jobs import Admission, ClusterQueue, Job, JobRef, Workers
from tests.support.world import World

REF = JobRef(api_version="batch/v1", kind="Job", namespace="ml", name="pretrain", uid="u")


class Training(World):
    def __init__(self, *arguments, **config):
        super().__init__(*arguments, **{"gang": True} | config)
        self.job, self.workers = Job(ref=REF), tuple(self.machines)
        self.checkpoint, self.stopped_at = timedelta(minutes=1), None
        self.start_time, self.ready_at = timedelta(minutes=2), self.now
        self.cordoned, self.resumed_on = set(), None
        self.pods_read_as = {}

    def change_job(self, **fields):
        self.job = replace(self.job, **fields)
        self._wake = self.now

    def warn(self, instance):
        deadline = self.now + timedelta(minutes=2)
        order = Order(cause="spot-interruption", at=self.now, start=self.now, deadline=deadline)
        self.machines[instance].orders[order.cause] = order
        self._wake = self.now

    def step_kinds(self):
        return [type(step) for _, step in self.steps]

    def protected(self):
        return {key for key, one in self._machines().items() if one.protected}

    def observe(self):
        seen = super().observe()
        if self.stopped_at and self.now >= self.stopped_at and self.job.suspended:
            self.workers = ()
        leaving = self.record.move.leaving if self.record.move else ()
        listed = [one.id for one in seen.all_members() if one.drain or one.id in leaving]
        live = 0 if self.job.suspended else len(self.workers)
        pods = {"live": live, "ready": live * (self.now >= self.ready_at), "nodes": live}
        job = replace(
            self.job,
            instances=tuple(key for key in self.workers if key in listed),
            workers=Workers(start_time=timedelta(minutes=2), **pods | self.pods_read_as),
            stopping=self.job.suspended_by_holdover and bool(self.workers),
        )
        members = tuple(
            replace(one, node=replace(one.node, cordoned=True)) if one.id in self.cordoned else one
            for one in seen.members
        )
        is_known = REF in self.record.undo.suspended_jobs or self.record.stoppages
        found = seen.nodes_known and (job.instances or is_known)
        return replace(seen, members=members, jobs=(job,) if found else ())

    def apply(self, step):
        if isinstance(step, steps.SuspendJob):
            self.change_job(suspended=True, marked=True, suspended_by_holdover=True)
            self.stopped_at = self.now + self.checkpoint
        elif isinstance(step, steps.ResumeJob):
            if self.job.suspended_by_holdover:
                self.change_job(suspended=False)
                self.resume()
            self.change_job(marked=False, suspended_by_holdover=False)
        else:
            super().apply(step)

    def resume(self):
        usable = [one for one in World.observe(self).all_members() if one.node]
        self.resumed_on = [one.instance for one in usable if not one.node.cordoned]
        self.workers = tuple(instance.id for instance in self.resumed_on)
        self.ready_at = self.now + self.start_time


class Queued(Training):
    """Kueue has admitted the job, and another waits for its quota."""

    def __init__(self, *arguments, **config):
        super().__init__(*arguments, **config)
        self.queue, self.has_lost_its_place = ClusterQueue(), False
        self.to_requeue, self._requeued_at = timedelta(seconds=1), None
        self.change_job(admission=Admission(queue="gpus"))

    def change_queue(self, **fields):
        self.queue = replace(self.queue, **fields)
        self._wake = self.now

    def observe(self):
        self._run_kueue()
        seen = super().observe()
        return replace(seen, cluster_queues={"gpus": self.queue} if seen.nodes_known else {})

    def apply(self, step):
        me, queue = self.record.group, self.queue
        others = tuple(one for one in queue.holders if one != me)
        if isinstance(step, steps.HoldQueue):
            until = queue.held_until or step.until
            self.change_queue(is_stopped=True, held_until=until, holders=(*others, me))
        elif not isinstance(step, steps.ReleaseQueue):
            super().apply(step)
        elif queue.held_until and others and self.now < queue.held_until:
            self.change_queue(holders=others)
        else:
            self.queue = ClusterQueue(is_stopped=queue.is_stopped and not queue.held_until)

    def resume(self):
        self._requeued_at = self.now + self.to_requeue

    def _run_kueue(self):
        if self.job.suspended:
            self.job = replace(self.job, admission=Admission(is_queued=False))
        elif self._requeued_at and self.now >= self._requeued_at:
            self._requeued_at = None
            self.job = replace(self.job, admission=Admission(message="insufficient unused quota"))
        if self.job.awaits_admission and not self.queue.is_stopped:
            self.has_lost_its_place |= not self.job.admission.is_queued
            if not self.has_lost_its_place:
                self.job = replace(self.job, admission=Admission(queue="gpus"))
                super().resume()
