"""Builds what a scenario describes, and makes its happenings happen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial

from botocore.exceptions import ClientError
from msgspec import structs

from holdover.model.duration import format_duration
from holdover_blueprint.rbac import access_objects
from holdover_sandbox.aws import AwsError, InstanceSnapshot, Mixed
from holdover_sandbox.aws.model.spelling import resource_id
from holdover_sandbox.deployment.slack import Slack
from holdover_sandbox.errors import SandboxError
from holdover_sandbox.owners.owner import Cue, NodeTraits, Surroundings
from holdover_sandbox.rehearsal import scenario as script
from holdover_sandbox.rehearsal.workloads import add_workload, scale_workload

# A block's nodes are doomed if it ends this soon after the scenario does.
_LONGEST_BLOCK_NOTICE = timedelta(hours=2)


class World:
    """A scenario's account and cluster."""

    def __init__(self, scenario: script.Scenario, around: Surroundings, slack: Slack) -> None:
        self.owners = [owner(section, around) for owner, section in scenario.owners()]
        self._scenario, self._start, self._slack = scenario, around.start, slack
        self._aws, self._plane, self._journal = around.aws, around.plane, around.journal
        self._reservation_ids = around.reservation_ids
        self._block_ends: dict[str, timedelta] = {}
        self._unpaid: dict[str, timedelta] = {}  # extensions, by block
        self._warned: set[str] = set()
        self._interrupted: set[str] = set()

    def add_capacity(self) -> None:
        for reservation in self._scenario.reservations:
            if reservation.bought_at is not None:  # a group may name it before it is there
                self._reservation_ids[reservation.name] = resource_id("cr", reservation.name)
                continue
            with _building(f"the reservation {reservation.name}"):
                self._add_reservation(reservation)
        for group in self._scenario.groups:
            with _building(f"the group {group.name}"):
                self._add_group(group)
        for owner in self.owners:
            with _building(f"what {type(owner).__name__} owns"):
                owner.add_capacity()

    def add_workloads(self) -> None:
        cluster = self._plane.cluster
        cluster.add_daemon_set("node-agent", "kube-system")
        for workload in self._scenario.workloads:
            add_workload(cluster, workload)
            cluster.settle()  # placed in the order listed
        for owner in self.owners:
            owner.add_objects()

    def grant_access(self, slack_url: str, pager_duty_secret: str) -> None:
        """Gives Holdover the cluster and the secrets that its config names."""
        config, plane = self._scenario.holdover, self._plane
        cluster = config.clusters[0]
        for manifest in access_objects(config, cluster.name):
            name = manifest["metadata"]["name"]
            plane.cluster.request("PUT", plane.cluster.path(manifest["kind"], name, None), manifest)
        if cluster.kubeconfig_secret:
            self._add_secret(cluster.kubeconfig_secret, plane.holdover_kubeconfig.read_text())
        else:
            plane.eks.cluster_name = cluster.name
            self._aws.build.cluster(cluster.name, plane.url, plane.certificate_authority.encode())
        for secret in config.webhook_secrets():
            self._add_secret(secret, slack_url)
        if config.notify.pager_duty_secret:
            self._add_secret(config.notify.pager_duty_secret, pager_duty_secret)
        for owner in self.owners:
            for name, value in owner.secrets().items():
                self._add_secret(name, value)

    def node_traits(self, instance: InstanceSnapshot) -> NodeTraits:
        for owner in self.owners:
            if traits := owner.node_traits(instance):
                return traits
        group = next(one for one in self._scenario.groups if one.name == instance.group)
        return NodeTraits(group.name, group.boot_time, setup=group)

    def is_doomed(self, instance: InstanceSnapshot) -> bool:
        if any(owner.dooms(instance) for owner in self.owners):
            return True
        end = self._block_ends.get(instance.reservation or "", timedelta.max)
        return instance.id in self._warned or end <= self._scenario.lasts + _LONGEST_BLOCK_NOTICE

    def cues(self) -> list[Cue]:
        cues: list[Cue] = [(one.at, partial(self._cause, one)) for one in self._scenario.happenings]
        for one in self._scenario.happenings:
            if (pause := one.suspend_process) and pause.duration is not None:
                cues.append((one.at + pause.duration, partial(self._set_process, pause, on=True)))
        for block in self._scenario.reservations:
            if block.bought_at is not None:
                cues.append((block.bought_at, partial(self._buy, block)))
            if block.paid_at is not None:
                cues.append((block.paid_at, partial(self._pay_for, block)))
        owned = [cue for owner in self.owners for cue in owner.happenings()]
        return [(at, partial(self._attempt, at, action)) for at, action in (*cues, *owned)]

    def _attempt(self, at: timedelta, action: Callable[[], None]) -> None:
        try:
            action()
        except (AwsError, ClientError) as error:
            when = format_duration(at)
            self._journal.fault("Scenario", f"AWS refuses the happening at {when}: {error}")

    def _cause(self, happening: script.Happening) -> None:
        cause = self._aws.cause
        if some := happening.interrupt_spot:
            self._interrupted |= self._warn(some, cause.interrupt_spot)
        elif some := happening.recommend_rebalance:
            self._warn(some, cause.recommend_rebalance)
        elif name := happening.cancel_reservation:
            cause.cancel_reservation(self._reservation_ids[name])
        elif extension := happening.extend_block:
            block = self._reservation_ids[extension.reservation]
            cause.extend_block(block, extension.by, paid=False)
            self._unpaid[block] = extension.by
            if extension.paid:
                self._settle_extension(block, paid=True)
        elif payment := happening.settle_extension:
            self._settle_extension(self._reservation_ids[payment.reservation], paid=payment.paid)
        elif limit := happening.limit_capacity:
            cause.limit_pool(limit.market, limit.instance_type, available=limit.available)
        elif pool := happening.end_shortage:
            cause.limit_pool(pool.market, pool.instance_type, available=None)
        elif quota := happening.set_quota:
            cause.set_vcpu_quota(quota.market, quota.instance_type, quota.vcpus)
        elif duration := happening.throttle_ec2:
            text = f"EC2 answers RequestLimitExceeded for {format_duration(duration)}"
            self._journal.write("AWS", text, trouble=True)
            cause.throttle_ec2(duration)
        else:
            self._cause_outside_ec2(happening)

    def _cause_outside_ec2(self, happening: script.Happening) -> None:
        if resize := happening.resize_group:
            self._journal.write("Scenario", f"an autoscaler sets {resize.group} to {resize.size}")
            self._aws.client("autoscaling").set_desired_capacity(
                AutoScalingGroupName=resize.group, DesiredCapacity=resize.size
            )
        elif pause := happening.suspend_process:
            self._set_process(pause, on=False)
        elif refresh := happening.refresh_instances:
            self._aws.cause.refresh_instances(refresh.group, refresh.duration)
        elif scale := happening.scale_workload:
            self._journal.write("Scenario", f"{scale.workload} is scaled to {scale.replicas} pods")
            workload = next(one for one in self._scenario.workloads if one.name == scale.workload)
            scale_workload(self._plane.cluster, workload, scale.replicas)
        elif duration := happening.throttle_slack:
            self._journal.write("Scenario", f"Slack answers 429 for {format_duration(duration)}")
            self._slack.throttle(duration)

    def _set_process(self, pause: script.SuspendProcess, *, on: bool) -> None:
        client, verb = self._aws.client("autoscaling"), "resumes" if on else "suspends"
        self._journal.write("Scenario", f"somebody {verb} {pause.process} in {pause.group}")
        call = client.resume_processes if on else client.suspend_processes
        call(AutoScalingGroupName=pause.group, ScalingProcesses=[pause.process])

    def _settle_extension(self, block: str, *, paid: bool) -> None:
        self._aws.cause.settle_extension(block, paid=paid)
        if paid:
            self._block_ends[block] += self._unpaid[block]

    def _warn(self, some: script.Instances, warn: Callable[[str], None]) -> set[str]:
        """Picks the group's oldest Spot instances that have not been interrupted yet."""
        chosen = [
            instance.id
            for instance in self._aws.instances()
            if (instance.market, instance.ended_at) == ("spot", None)
            and self.node_traits(instance).group == some.group
            and instance.id not in self._interrupted
        ][: some.count]
        if len(chosen) < some.count:
            problem = f"{some.group} has {len(chosen)} Spot instances to warn, not {some.count}"
            self._journal.fault("Scenario", problem)
        for instance_id in chosen:
            warn(instance_id)
        self._warned.update(chosen)
        return set(chosen)

    def _buy(self, reservation: script.Reservation) -> None:
        self._add_reservation(reservation)
        self._journal.write("Scenario", f"somebody buys {self._reservation_ids[reservation.name]}")

    def _pay_for(self, reservation: script.Reservation) -> None:
        self._aws.cause.set_reservation_state(self._reservation_ids[reservation.name], "scheduled")

    def _add_reservation(self, reservation: script.Reservation) -> None:
        self._reservation_ids[reservation.name] = reservation_id = self._aws.build.reservation(
            reservation.instance_type,
            reservation.count,
            kind=reservation.kind,
            zone=reservation.zone,
            start=self._moment(reservation.starts_at),
            end=self._moment(reservation.ends_at),
            state=None if reservation.paid_at is None else "payment-pending",
            reservation_id=self._reservation_ids.get(reservation.name),
            tags=reservation.tags,
            ultraserver=reservation.ultraserver,
            long_event_names=reservation.long_event_names,
            placement_group=reservation.placement_group,
        )
        if reservation.kind == "capacity-block" and reservation.ends_at is not None:
            self._block_ends[reservation_id] = reservation.ends_at

    def _add_group(self, group: script.Group) -> None:
        template = self._aws.build.launch_template(
            group.name,
            group.instance_type,
            market=group.market,
            reservation=self._reservation_ids.get(group.reservation or ""),
        )
        self._aws.build.group(
            group.name,
            template,
            size=group.size,
            min_size=group.min_size,
            max_size=group.max_size,
            zones=group.zones,
            mixed=Mixed(**structs.asdict(group.mixed)) if group.mixed else None,
            tags=group.tags,
            placement_group=group.placement_group,
            warm_pool=group.warm_pool,
        )
        for number, action in enumerate(group.scheduled_actions, start=1):
            at = self._start + action.at
            self._aws.build.scheduled_action(
                group.name, f"resize-{number}", at, desired=action.size
            )

    def _add_secret(self, name_or_arn: str, value: str) -> None:
        with _building(f"the secret {name_or_arn}"):
            self._aws.client("secretsmanager").create_secret(Name=name_or_arn, SecretString=value)

    def _moment(self, offset: timedelta | None) -> datetime | None:
        return None if offset is None else self._start + offset


@contextmanager
def _building(what: str) -> Iterator[None]:
    try:
        yield
    except (AwsError, ClientError) as error:
        raise SandboxError(f"AWS would refuse {what}: {error}") from error
