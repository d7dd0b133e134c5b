"""What would stay behind if the stack were deleted now."""

from collections.abc import Iterable, Iterator

from holdover.adapters.services import Services
from holdover.decisions.notices.wording import count, listing, restore_command
from holdover.model.drains import Drain
from holdover.model.handovers import Handover
from holdover.model.keys import group_name
from holdover.model.wiring import TERMINATE_HOOK


def of_changes(handovers: Iterable[Handover], drains: Iterable[Drain]) -> Iterator[str]:
    for record in handovers:
        if changes := list(_changes(record)):
            name = group_name(record.group)
            yield f"{name}: {'; '.join(changes)}. To undo: {restore_command(name)}"
    marked = [one.node for one in drains if one.node and not one.closed_at and not one.observed]
    if marked:
        yield f"Holdover's marks on {count(len(marked), 'node')}: {listing(marked)}"


def of_installation(services: Services) -> list[str]:
    config = services.deployed_config
    kubeconfigs = (
        s for c in config.clusters for s in (c.kubeconfig_secret, c.management_kubeconfig_secret)
    )
    secrets = list(dict.fromkeys(filter(None, (*kubeconfigs, *config.notify_secrets()))))
    return [
        f"The table {services.environment.table}",
        f"What `holdover rbac` made in {listing((one.name for one in config.clusters), 90)}",
        *([f"Your secrets: {listing(secrets, len(secrets))}"] if secrets else []),
    ]


def _changes(record: Handover) -> Iterator[str]:
    undo = record.undo
    if undo.original:
        yield "changed launch settings or bounds, and any fallback nodes"
    yield from (f"launch template {name}" for name in undo.copies)
    for key, loan in undo.loans.items():
        yield f"{count(len(loan.instances), 'node')} in standby {group_name(key)}"
    yield from [f"lifecycle hook {TERMINATE_HOOK}"] * undo.added_hook
    yield from ["AZRebalance suspended"] * undo.suspended_rebalancing
    yield from (f"a requirement that rules out {key}" for key in undo.exclusions)
    yield from (f"{job} suspended" for job in undo.suspended_jobs)
    yield from (f"ClusterQueue {name} held" for name in undo.held_queues)
    yield from [f"{count(len(undo.kept_nodes), 'node')} kept from scale-down"] * bool(
        undo.kept_nodes
    )
    yield from (f"detached instance {key}" for key in undo.detached)
