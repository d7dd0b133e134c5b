"""Gathers the facts for notices of a block's end. What cannot be looked up is said, not fatal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from holdover.adapters.aws import launch_templates, offerings, preflight
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.kube import jobs
from holdover.adapters.kube.api import KubeError
from holdover.adapters.services import Services
from holdover.decisions import templates
from holdover.decisions.drain.pods import Verdict
from holdover.decisions.drain.policy import DrainPolicy
from holdover.decisions.handover import capacity, timetables
from holdover.decisions.handover.notices import purchases, readiness, uncovered
from holdover.decisions.handover.notices.readiness import Due
from holdover.decisions.handover.strategies.base import copy_name
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, listing
from holdover.decisions.reservations import extensions_close
from holdover.model.capacity import Reservation
from holdover.model.checkups import Checkup, LaunchCheck, Search
from holdover.model.groups import Member
from holdover.model.jobs import JobSurvey
from holdover.model.options import Option
from holdover.model.replace import replace
from holdover.workflows.drain.engine.inspection import Inspector


def check_up(services: Services, view: View) -> Checkup | None:
    """What the notices of this pass may need. None if they need nothing."""
    if due := readiness.due(view):
        return _for_readiness(services, view, due)
    if cover := uncovered.due(view):
        return _on_sale(services, cover.block, purchases.search(view, cover))
    block, move = capacity.ending_block(view), view.move
    may_run_out = view.config.fallback and not (move and move.has_replacements)
    if block and may_run_out and not view.reached(extensions_close(block)):
        return _on_sale(services, block, None)
    return None


def _on_sale(services: Services, block: Reservation, search: Search | None) -> Checkup:
    unknown: list[str] = []
    extension = blocks = None
    with _noting(unknown, "An extension"):
        extension = offerings.extension_offer(services.clients, block.id)
    with _noting(unknown, "The blocks on sale"):
        blocks = offerings.soonest_blocks(services.clients, search) if search else None
    return Checkup(extension=extension, offerings=blocks, unknown=tuple(unknown))


def _for_readiness(services: Services, view: View, due: Due) -> Checkup:
    on_sale = _on_sale(services, due.block, purchases.search(view, due.cover))
    unknown = list(on_sale.unknown)
    verdicts: list[Verdict] = []
    survey = JobSurvey()
    with _noting(unknown, "The pods"):
        verdicts = _verdicts(services, view, due)
    with _noting(unknown, "The jobs"):
        survey = survey_jobs(services, view, due.members)
    option = readiness.first_unreserved(view)
    launch = check_launch(services, view, option, len(due.members), unknown) if option else None
    found = tuple(line for verdict in verdicts for line in obstacles(verdict))
    return replace(on_sale, obstacles=found, jobs=survey, launch=launch, unknown=tuple(unknown))


def survey_jobs(services: Services, view: View, members: Sequence[Member]) -> JobSurvey:
    nodes = {one.id: one.node.name for one in members if one.node}
    cluster = view.config.cluster
    return jobs.survey(services.clusters.connect(cluster), nodes) if nodes else JobSurvey()


def check_launch(
    services: Services, view: View, option: Option, nodes: int, unknown: list[str]
) -> LaunchCheck:
    clients, template, subnets = services.clients, view.seen.own_template, view.own_launch.subnets
    policy = view.own_launch.mixed
    own_types = [
        one.get("InstanceType") for one in (*(policy.overrides if policy else ()), template)
    ]
    instance_type = next(filter(None, (*option.instance_types, *own_types)), "")
    results: list[tuple[bool, str]] = []
    with _noting(unknown, "The zones"):
        zones = sorted({one.name for one in launch_templates.zones(clients.ec2, subnets).values()})
        offered = preflight.is_offered(clients, instance_type, zones)
        results.append(
            (offered, f"{instance_type} is {'' if offered else 'not '}offered in {listing(zones)}")
        )
    with _noting(unknown, "The vCPU quota"):
        room = preflight.nodes_within_quota(clients, instance_type, spot=option.market == "spot")
        if room is not None:
            results.append(
                (
                    room >= nodes,
                    f"the vCPU quota has room for {count(room, 'node')}, of {nodes} needed",
                )
            )
    if services.config.observes(view.group.name):
        unknown.append("A dry run: in observe mode Holdover has no right to launch")
    elif subnets and view.strategy.is_auto_scaling_group:  # EKS completes a template itself
        with _noting(unknown, "A dry run"):
            data = templates.copy_for(template, option, changes_zone=False)
            data["InstanceType"] = instance_type
            name = f"{copy_name(view.group.name, None, view.own_launch.template, option)}-dry-run"
            objection = preflight.dry_run(
                clients, services.clock, name, view.group.name, data, subnets[0]
            )
            results.append(
                (
                    not objection,
                    f"a dry run fails: {objection}" if objection else "a dry run passes",
                )
            )
    return LaunchCheck(
        option=str(option),
        passed=tuple(text for fine, text in results if fine),
        problems=tuple(text for fine, text in results if not fine),
    )


def _verdicts(services: Services, view: View, due: Due) -> list[Verdict]:
    if not view.seen.nodes_known:
        raise KubeError("the cluster cannot be reached")
    return preview(services, view, due.members, due.taken)


def preview(
    services: Services, view: View, members: Sequence[Member], deadline: datetime
) -> list[Verdict]:
    """What the drain of a block's nodes would do with each pod, once its turn has come."""
    timetable = timetables.of(view, members, deadline)
    policy = DrainPolicy(
        why="",
        start=max(timetable.others, view.now),
        deadline=deadline,
        surge=services.config.surges(view.config.cluster, view.group.name),
    )
    inspector = Inspector(services.clusters.connect(view.config.cluster))
    nodes = [member.node.name for member in members if member.node]
    verdicts = (verdict for node in nodes for verdict in inspector.preview(node, policy))
    early = dict(timetable.early)  # they are given the time that they need
    return [one for one in verdicts if one.loses or one.pod.workload not in early]


def obstacles(verdict: Verdict) -> Iterator[str]:
    name, own = verdict.pod.full_name, verdict.pod.spec.termination_grace_period_seconds
    if verdict.is_obstacle and verdict.move != "stopping":
        yield f"{name} {verdict.reason}"
    if verdict.loses:
        yield f"{name} {verdict.loses}"
    if verdict.grace is not None and verdict.grace < own:
        yield f"{name} asks for {own} s to stop, and `drainTime` gives it {verdict.grace} s"


@contextmanager
def _noting(unknown: list[str], what: str) -> Iterator[None]:
    try:
        yield
    except (KubeError, *AWS_ERRORS) as error:
        unknown.append(f"{what}: {error}")
