"""Reads the account and the clusters, and works out what each question would lead to."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from holdover.adapters.aws import capacity
from holdover.adapters.kube.api import KubeError
from holdover.adapters.services import Services
from holdover.decisions import reservations
from holdover.decisions.drain import orders
from holdover.decisions.handover.decide import measured
from holdover.decisions.handover.notices import readiness
from holdover.decisions.handover.strategies import strategy_for
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import moment
from holdover.model.capacity import Reservation
from holdover.model.groups import Group, Observation
from holdover.model.handovers import Handover
from holdover.model.keys import group_name
from holdover.model.records import Placement
from holdover.model.signals import Interruption
from holdover.workflows import index
from holdover.workflows.handover import checkup
from holdover.workflows.handover.access import look_at
from holdover_cli.account import UnusableError
from holdover_cli.groups import listed_groups
from holdover_cli.plan import drains, moves
from holdover_cli.plan.questions import Ignored, LaunchFails, Question, ReservationTurns, as_of
from holdover_cli.plan.report import Part, Plan

_NO_LADDER = "No listed group has a `fallback` for these nodes, so nothing replaces them."


def make_plan(services: Services, questions: Sequence[Question], source: str) -> Plan:
    planner, paused = _Planner(services), services.pauses_in_force()
    parts = [part for question in questions for part in planner.answer(question)]
    return Plan(
        at=planner.now,
        config=source,
        paused=bool(paused.everything),
        parts=parts,
        notes=[*planner.notes, *(f"{group_name(key)} is PAUSED." for key in paused.groups)],
        unknown=list(planner.unknown.values()),
    )


class _Planner:
    def __init__(self, services: Services) -> None:
        self._services, self._config = services, services.config
        self.now = services.clock.now().replace(microsecond=0)
        self.notes: list[str] = []
        self.unknown: dict[str, str] = {}  # by cluster

    def answer(self, question: Question) -> Iterator[Part]:
        match question:
            case Interruption():
                return self._interruption(as_of(question, self.now))
            case LaunchFails():
                return self._launch_failure(question)
            case ReservationTurns():
                return self._reservation(question)
            case Ignored():
                self.notes.append(f"Holdover does not act on this {question.detail_type!r} event.")
                return iter(())

    def _interruption(self, signal: Interruption) -> Iterator[Part]:
        found = [one for one, _ in self._nodes if one.instance_id == signal.instance_id]
        if signal.withdrawn:
            self.notes.append(f"This calls off any maintenance drain of {signal.instance_id}.")
        elif found:
            order = orders.interruption_order(signal, self._config.timings(found[0].group))
            cluster = self._services.clusters.connect(found[0].cluster)
            yield drains.plan_drain(cluster, self._config, found[:1], order)
        elif not self.unknown:
            self.notes.append(
                f"{signal.instance_id} is no node of a listed cluster: it is ignored."
            )

    def _launch_failure(self, question: LaunchFails) -> Iterator[Part]:
        if looked := self._look(question.group):
            seen, record = looked
            if not seen.group.shortfall:
                self.notes.append("The group is not short now; this supposes that it is, by one.")
            seen = moves.with_failure(seen, question.message, self.now)
            yield moves.plan_move(
                seen, record, self.now, observed=self._config.observes(record.group)
            )
        else:
            self.notes.append(
                f"{question.group} is not a listed Auto Scaling group in this Region."
            )

    def _reservation(self, question: ReservationTurns) -> Iterator[Part]:
        reservation = capacity.reservations(self._services.clients.ec2).get(question.reservation_id)
        if reservation is None:
            region = self._services.clients.session.region_name
            raise UnusableError(f"this account has no {question.reservation_id} in {region}")
        parts = list(self._group_moves(reservation, question.state))
        if question.state is None and reservation.kind == "block":
            parts += self._plain_drains(reservation, {name for one in parts for name in one.nodes})
        if not parts and not self.unknown:
            self.notes.append("This changes nothing for any listed group or node.")
        elif reservation.kind == "ordinary" and question.state != "active":
            self.notes.append(
                "Instances run on when an ordinary reservation ends: none is drained."
            )
        if reservation.end is None and question.state is None:
            self.notes.append(f"{reservation.id} has no end date; this supposes that it ends now.")
        yield from parts

    def _group_moves(self, reservation: Reservation, state: str | None) -> Iterator[Part]:
        for key in self._groups:
            entry = self._config.timings(key)
            can_move = entry.fallback or strategy_for(entry).provisions_itself
            looked = self._look(key) if can_move else None
            if looked is None:
                continue
            seen, record = looked
            depends = moves.depends_on(seen, record, reservation, self.now)
            if state is None and depends:
                yield self._ending(seen, record, reservation)
            elif state and (depends or record.is_open):  # one on its fallback may move up to it
                supposed = moves.with_state(seen, reservation, state)
                part = moves.plan_move(
                    supposed, record, self.now, observed=self._config.observes(key)
                )
                yield from [part] if depends or part.steps else []

    def _ending(self, seen: Observation, record: Handover, reservation: Reservation) -> Part:
        today = measured(View.of(seen, record, self.now))
        record, entry, observed = today.record, today.config, self._config.observes(record.group)
        start = reservations.handover_time(reservation, entry) or reservation.end or self.now
        start = max(start, self.now)
        seen = moves.later(seen, self.now, start)
        taken = reservations.deadline(reservation, entry)
        if taken is None:
            seen = moves.with_state(seen, reservation, "expired")
            return moves.plan_move(seen, record, start, observed=observed)
        view = View.of(seen, record, start)
        inside, is_known = view.inside(reservation), entry.cluster not in self.unknown
        verdicts = checkup.preview(self._services, view, inside, taken) if is_known else []
        jobs = checkup.survey_jobs(self._services, view, inside if is_known else ())
        outlook = readiness.outlook(view, reservation, taken, jobs)
        part = moves.plan_move(seen, record, start, observed=observed)
        return replace(
            part,
            why=part.why
            or f"Capacity Block {reservation.id} is ending: nodes go at {moment(taken)}.",
            nodes=sorted(member.node.name for member in inside if member.node),
            deadline=taken,
            workloads=outlook.timetable,
            warnings=outlook.warnings,
            pods_in_the_way=drains.in_the_way(verdicts),
        )

    def _plain_drains(self, block: Reservation, planned: set[str]) -> Iterator[Part]:
        """A block's nodes are drained whether or not their group is listed."""
        by_group: dict[tuple[str, str | None], list[Placement]] = {}
        for placement, reservation_id in self._nodes:
            if reservation_id == block.id and placement.node not in planned:
                by_group.setdefault((placement.cluster, placement.group), []).append(placement)
        for (name, key), placements in by_group.items():
            scheduled = self._groups[key].scheduled if key in self._groups else ()
            due = orders.capacity_orders(block, scheduled, self._config.timings(key), self.now)
            order = min(due, key=lambda one: one.start)
            order = replace(order, start=max(order.start, self.now))
            cluster = self._services.clusters.connect(name)
            part = drains.plan_drain(cluster, self._config, placements, order)
            replaced = placements[0].other_drainer == "Karpenter"
            yield replace(part, trouble=[] if replaced else [_NO_LADDER])

    def _look(self, key: str) -> tuple[Observation, Handover] | None:
        view = look_at(self._services, key)
        if view and not view.seen.nodes_known:
            self._cannot_read(view.config.cluster, "it cannot be reached")
            return moves.with_healthy_nodes(view.seen), view.record
        return (view.seen, view.record) if view else None

    @cached_property
    def _groups(self) -> dict[str, Group]:
        return listed_groups(self._services, self._cannot_read)

    @cached_property
    def _nodes(self) -> list[tuple[Placement, str | None]]:
        """Every listed cluster's, each with the reservation that it runs in."""
        owners = {key: name for name, group in self._groups.items() for key in group.ids}
        found = []
        for cluster in self._config.clusters:
            try:
                nodes = index.list_nodes(self._services, cluster.name)
            except KubeError as error:
                self._cannot_read(cluster.name, error)
                continue
            instances = capacity.instances(self._services.clients.ec2, nodes)
            for instance_id, node in nodes.items():
                instance = instances.get(instance_id)
                placement = index.placement(cluster.name, node, instance)
                placement = replace(placement, group=owners.get(instance_id, placement.group))
                found.append((placement, instance.reservation_id if instance else None))
        return found

    def _cannot_read(self, cluster: str, reason: object) -> None:
        self.unknown[cluster] = f"The nodes and pods of {cluster}: {reason}"
