"""What the sweep does only now and then: say what it cannot reach, and keep functions active."""

from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from holdover.adapters.aws import reach
from holdover.adapters.services import Services
from holdover.adapters.telemetry import logger, measure
from holdover.decisions.notices.wording import count, listing
from holdover.model.notices import Notice
from holdover.model.probes import Finding
from holdover.model.records import Upkeep
from holdover.workflows.doctor.clusters import RIGHTS, probe_access
from holdover.workflows.sweep.survey import for_each_cluster

REVIEW_INTERVAL = timedelta(hours=1)
# Lambda takes the network interface of a function that stays idle, and its next invocation fails.
_PING_INTERVAL = timedelta(days=1)
REVIEW_SECONDS = 25
_EC2_KNOWS_WITHIN = timedelta(minutes=5)


def keep_up(services: Services, undescribed: dict[str, list[str]]) -> None:
    """`undescribed` has a key for each cluster whose nodes this sweep has read."""
    now, functions = services.clock.now(), services.environment.functions_to_ping.split()
    before = after = next(services.store.all(Upkeep), Upkeep())
    # While rights are missing it looks every time, so that the alarm both rises and clears soon.
    if before.lacks_rights or _is_due(before.reviewed_at, REVIEW_INTERVAL, now):
        after = _reviewed(services, before, now)
    after = _with_undescribed(services, after, undescribed, now)
    if undescribed and _is_due(before.surveyed_at, Upkeep.SURVEY_NOTED_EVERY, now):
        after = replace(after, surveyed_at=now)
    if functions and _is_due(before.pinged_at, _PING_INTERVAL, now):
        after = replace(after, pinged_at=now)
    if after != before:
        services.store.mirror((), [after])
    # After the write, so that a ping that fails is one error a day and not one a minute.
    if after.pinged_at != before.pinged_at:
        reach.ping(services.clients, functions)


def _is_due(last: datetime | None, interval: timedelta, now: datetime) -> bool:
    return last is None or now - last >= interval


def _reviewed(services: Services, before: Upkeep, now: datetime) -> Upkeep:
    """A cluster that cannot be reached at all is the survey's to count."""
    probe = partial(probe_access, services, management=True)
    rights = [
        (cluster, finding)
        for cluster, probed in for_each_cluster(services.config, probe, REVIEW_SECONDS).items()
        for finding in probed.result()
        if finding.check == RIGHTS
    ]
    lacking = [finding for _, finding in rights if finding.status == "failed"]
    for finding in lacking:
        logger.error("Rights are missing", subject=finding.subject, reason=finding.detail)
    if lacking:
        measure("ClustersLackingRights", len(lacking))
    outdated = {cluster: finding for cluster, finding in rights if finding.status == "warning"}
    for cluster in outdated.keys() - before.outdated_roles:
        notice = _outdated_role(cluster, outdated[cluster], now)
        services.outbox.deliver([services.store.put(notice)])
    unreached = set(before.outdated_roles) - {cluster for cluster, _ in rights}
    told = tuple(sorted({*outdated, *unreached}))
    return replace(before, reviewed_at=now, lacks_rights=bool(lacking), outdated_roles=told)


def _outdated_role(cluster: str, finding: Finding, now: datetime) -> Notice:
    return Notice(
        at=now,
        kind="role-outdated",
        severity="warning",
        title=f"{cluster}: Holdover's ClusterRole is out of date",
        lines=(f"Holdover {finding.detail}", finding.fix or ""),
        cluster=cluster,
    )


def _with_undescribed(
    services: Services, before: Upkeep, found: dict[str, list[str]], now: datetime
) -> Upkeep:
    """Tells once of the nodes that EC2 goes on not describing."""
    since = {name: at for name, at in before.undescribed.items() if name not in found}
    for cluster, nodes in found.items():
        if not nodes:
            continue
        first = since[cluster] = before.undescribed.get(cluster, now)
        if first and now - first >= _EC2_KNOWS_WITHIN:
            services.outbox.deliver([services.store.put(_unknown_nodes(cluster, nodes, now))])
            since[cluster] = None
    return replace(before, undescribed=since)


def _unknown_nodes(cluster: str, nodes: list[str], now: datetime) -> Notice:
    return Notice(
        at=now,
        kind="nodes-unknown",
        severity="warning",
        title=f"{cluster}: EC2 does not describe {count(len(nodes), 'node')}",
        lines=(
            f"Holdover cannot tell when these lose their capacity: {listing(nodes)}.",
            "If they are in another account or Region, deploy a stack there too.",
        ),
        cluster=cluster,
    )
