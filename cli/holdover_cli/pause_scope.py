"""Which group `pause --group` and `resume --group` mean."""

from collections.abc import Iterable

from holdover.adapters.services import Services
from holdover.model.keys import group_name
from holdover.model.records import GroupDigest
from holdover_cli.account import UnusableError
from holdover_yaml.structs import suggestion


def listed_group(services: Services, name: str) -> str:
    """By what the sweep has found, since a slip in a name that a glob covers would stop nothing."""
    keys = [one.group for one in services.store.all(GroupDigest)]
    if key := one_named(name, keys):
        return key
    hint = f"; {suggestion(name, map(group_name, keys))}" if keys else ""
    raise UnusableError(f"no listed group is called {name!r}{hint}")


def one_named(name: str, keys: Iterable[str]) -> str | None:
    """`name` is a group's own, or its whole key."""
    found = sorted(
        key for key in keys if name in (key, group_name(key), f"autoScalingGroup::{key}")
    )
    if len(found) > 1:
        whole = (f"autoScalingGroup::{key}" if key == name else key for key in found)
        raise UnusableError(f"several groups have that name; give one of: {', '.join(whole)}")
    return found[0] if found else None
