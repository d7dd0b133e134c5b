"""Whether the functions reach AWS, the sweep runs, and each entry of the config finds a group."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from holdover.adapters.aws import reach
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.groups.drivers import driver_for
from holdover.adapters.kube.api import KubeError
from holdover.adapters.services import Services
from holdover.decisions.notices.wording import listing, moment, resume_command
from holdover.model import wiring
from holdover.model.config import GroupConfig
from holdover.model.keys import group_name
from holdover.model.probes import Answer, Finding
from holdover.model.records import Upkeep
from holdover.workflows.doctor.groups import ACCESS_FIX, subject_of
from holdover.workflows.sweep.upkeep import REVIEW_INTERVAL

_SUBJECT = "stack"


def probe_stack(services: Services) -> Answer:
    """Asked of the sweep, which alone knows whether it has functions to ping."""
    config, blocked = services.deployed_config, _blocked_services(services)
    findings = [_network(blocked)]
    groups: dict[str, None] = {}
    # With these out of reach, each further call would wait out its timeouts.
    if not blocked.keys() & {"dynamodb", "ec2", "autoscaling", "eks", "secretsmanager"}:
        findings += _state(services)
        for entry in config.groups:
            found = _matching(services, entry)
            if isinstance(found, Finding):
                findings.append(found)
            else:
                groups |= dict.fromkeys(found)
    clusters = tuple(cluster.name for cluster in config.clusters)
    return Answer(tuple(findings), clusters, tuple(groups), services.environment)


def _blocked_services(services: Services) -> dict[str, str]:
    config = services.deployed_config
    wanted = {
        **dict.fromkeys(("dynamodb", "sqs", "sns", "ec2", "autoscaling", "elbv2"), True),
        "eks": any(not one.kubeconfig_secret for one in config.clusters),
        "secretsmanager": any(
            one.kubeconfig_secret or one.management_kubeconfig_secret for one in config.clusters
        ),
        "service-quotas": any(group.fallback for group in config.groups),
        "lambda": bool(services.environment.functions_to_ping),
    }
    names = [name for name, is_used in wanted.items() if is_used]
    with ThreadPoolExecutor(len(names)) as threads:
        obstacles = threads.map(partial(reach.obstacle, services.clients), names)
        return {name: obstacle for name, obstacle in zip(names, obstacles, strict=True) if obstacle}


def _network(blocked: dict[str, str]) -> Finding:
    if not blocked:
        return Finding(_SUBJECT, "network", "ok", "every AWS service that it uses can be reached")
    names = ", ".join(blocked).replace("elbv2", "elasticloadbalancing")
    fix = f"Give the functions' subnets a NAT gateway, or VPC endpoints for {names}."
    detail = f"cannot reach {listing(blocked.values())}"
    if blocked.keys() == {"elbv2"}:  # drained nodes then only wait a fixed time
        return Finding(_SUBJECT, "network", "warning", detail, fix)
    return Finding(_SUBJECT, "network", "failed", detail, fix)


def _state(services: Services) -> Iterator[Finding]:
    try:
        upkeep = services.store.get(Upkeep, Upkeep.ID)
        pauses = services.pauses_in_force()
    except AWS_ERRORS as error:
        fix = "Check the table's KMS key, the permissions boundary and any endpoint policy."
        yield Finding(_SUBJECT, "table", "failed", str(error), fix)
        return
    last = upkeep.reviewed_at if upkeep else None
    detail = f"its last hourly review was at {moment(last)}" if last else "it has never finished"
    if last and services.clock.now() - last < REVIEW_INTERVAL + 5 * wiring.SWEEP_INTERVAL:
        yield Finding(_SUBJECT, "sweep", "ok", detail)
    else:
        fix = "Wait a minute after deploying. Then read its log, and see that its rule is enabled."
        yield Finding(_SUBJECT, "sweep", "failed", detail, fix)
    for scope, pause in pauses.by_scope.items():
        where = f" in {group_name(scope)}" if scope else ""
        detail = f"nothing has been drained or changed{where} since {moment(pause.since)}"
        yield Finding(_SUBJECT, "pause", "warning", detail, resume_command(scope))


def _matching(services: Services, entry: GroupConfig) -> list[str] | Finding:
    subject = subject_of(entry.key(entry.pattern))
    try:
        names = [group.name for group in driver_for(services, entry).groups(entry.matches)]
    except (KubeError, *AWS_ERRORS) as error:
        return Finding(subject, "group", "failed", str(error), ACCESS_FIX)
    fix = "Correct its name, kind or cluster in holdover.yaml, and deploy again."
    return names or Finding(subject, "group", "failed", "no group matches this entry", fix)
