"""Takes the group's turn from the deployed function, and carries out the restore."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from holdover.adapters.services import Services
from holdover.decisions.handover import decide, drift
from holdover.decisions.handover.state.phases import has_due_order
from holdover.decisions.handover.target.queue_holds import LOOK_AGAIN
from holdover.decisions.handover.view import View
from holdover.model.handovers import Handover
from holdover.model.keys import group_name
from holdover.model.records import Lease
from holdover.model.signals import Wake
from holdover.model.steps import Step
from holdover.workflows.drain.engine.marking import lift
from holdover.workflows.handover.access import GroupAccess
from holdover.workflows.handover.worker import Worker
from holdover.workflows.leases import Turn, try_for
from holdover_cli.restore.objections import left_over, objection

_ROUNDS = 12


class RestoreError(Exception):
    """The group was not restored, or only in part."""


@dataclass(frozen=True)
class Restoration:
    """The steps that were taken, and what of Holdover's is still there."""

    steps: list[Step]
    left: list[str]


def restore(services: Services, key: str, *, force: bool, deployed: bool) -> Restoration:
    """Needs only the table: the record holds the group's config and its original settings."""
    with _borrowed_turn(services, key, queues=deployed) as turn:
        record = services.store.get(Handover, key)
        if record is None or not record.is_open:
            raise RestoreError(f"Holdover has nothing to put back in {group_name(key)}")
        access = GroupAccess(services, record.config, wakes=deployed)
        worker = Worker(services, record, turn, access, delivers=deployed)
        taken: list[Step] = []
        for _ in range(_ROUNDS):
            view = _restorable(services, worker, force=force)
            decision = decide.restore(view)
            if worker.carry_out(decision, view.seen) is not decision:
                raise RestoreError(f"{group_name(key)} is only partly restored: {worker.refusal}")
            taken += decision.steps
            if decision.steps:
                continue
            if not (worker.record.undo.held_queues and view.seen.nodes_known):
                break
            services.clock.sleep(LOOK_AGAIN)  # Kueue has yet to put a resumed job in line
        if not deployed or services.pauses_in_force().by_scope.keys() & {None, key}:
            _lift_drain_marks(services, view)
        return Restoration(taken, left_over(view.with_record(worker.record)))


@contextmanager
def _borrowed_turn(services: Services, key: str, *, queues: bool) -> Iterator[Turn]:
    """Waits for the group's lease. The queues may have been destroyed."""
    blank = Lease(worker="handover", subject=key)
    while (turn := try_for(services, blank, Wake(subject=key))[0]) is None:
        services.clock.sleep(timedelta(seconds=1))
    try:
        with services.clients.lease_guard.guarded_by(turn.keep):
            yield turn
    finally:
        turn.end(services.clock.now() if queues else None, queue=queues)


def _restorable(services: Services, worker: Worker, *, force: bool) -> View:
    seen, name = worker.observe(), group_name(worker.record.group)
    if seen is None:
        raise RestoreError(f"{name} no longer exists")
    view = drift.take_in(View.of(seen, worker.record, services.clock.now())).view
    if reason := objection(view, force=force):
        raise RestoreError(f"{name} is not restored: {reason}")
    return view


def _lift_drain_marks(services: Services, view: View) -> None:
    """The drain worker would, but it is paused or gone. A doomed node keeps them."""
    for member in view.members:
        if member.node and member.drain and not has_due_order(member, view.now):
            cluster = services.clusters.connect(view.config.cluster)
            if node := cluster.node(member.node.name, member.id):
                lift(cluster, node)
