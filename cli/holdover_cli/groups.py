"""Finds the groups that a config lists."""

from collections.abc import Callable

from holdover.adapters.groups.drivers import driver_for
from holdover.adapters.kube.api import KubeError
from holdover.adapters.services import Services
from holdover.model.groups import Group


def listed_groups(
    services: Services, cannot_read: Callable[[str, KubeError], None]
) -> dict[str, Group]:
    """By key. `cannot_read` is told of each cluster that cannot be asked for its own."""
    config = services.config
    found: dict[str, Group] = {}
    for entry in {entry.key(""): entry for entry in config.groups}.values():
        groups = driver_for(services, entry).groups(lambda key: bool(config.group(key)))
        try:
            found |= {one.name: one for one in groups}
        except KubeError as error:
            cannot_read(entry.cluster, error)
    return found
