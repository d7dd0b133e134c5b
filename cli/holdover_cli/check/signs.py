"""Questions about a group's settings. Most answer with the setting that shows a mistake."""

import re

from holdover_cli.check.documents import items_at, known_text
from holdover_cli.check.groups import Group, Setting
from holdover_cli.check.schema import Role
from holdover_cli.check.spelling import fold
from holdover_cli.instance_types import is_arm

_SPOT_IN_NAME = re.compile(
    r"(?i:(?<!no-)(?<!no[nt]-)(?<!no[nt]))((?<![a-z])spot|Spot|SPOT)(?![a-z])"
)
_ON_DEMAND_IN_NAME = re.compile(r"on[-_]?demand", re.IGNORECASE)
TRUE = "true", "yes", "on"


def block(group: Group) -> Setting | None:
    """Segments override the template's market."""
    return group.says(Role.MARKET, "capacity-block") if group.lacks(Role.SEGMENTS) else None


def spot_template(group: Group) -> Setting | None:
    return (
        group.says(Role.MARKET, "spot")
        or group.says(Role.SPOT, *TRUE)
        or group.first(Role.SPOT_OPTIONS)
    )


def mixed(group: Group) -> Setting | None:
    return group.first(Role.MIXED) if group.lacks(Role.SEGMENTS) else None


def _base_fills_group(group: Group) -> bool:
    base, size = group.number(Role.BASE), group.number(Role.MAX_SIZE)
    return bool(base and size and base >= size)


def mixes_in_spot(group: Group) -> bool:
    percentage = group.number(Role.PERCENTAGE, 100)
    return percentage not in (None, 100) and bool(mixed(group)) and not _base_fills_group(group)


def _named_spot(group: Group) -> Setting | None:
    """Not `gpu-spot-on-demand`, which stands by for a Spot group."""
    name = group.text(Role.NAME)
    is_spot = _SPOT_IN_NAME.search(name) and not _ON_DEMAND_IN_NAME.search(name)
    return group.first(Role.NAME) if is_spot else None


def block_without_reservation(group: Group) -> Setting | None:
    return block(group) if group.lacks(Role.RESERVATION, Role.RESOURCE_GROUP) else None


def block_without_market(group: Group) -> Setting | None:
    if Role.MARKET in group.unknown or not group.lacks(Role.SEGMENTS):
        return None
    return None if block(group) else group.first(Role.BLOCK)


def several(group: Group, role: Role) -> Setting | None:
    return group.first(role) if len(group.texts(role)) > 1 else None


def several_subnets(group: Group) -> Setting | None:
    subnets = group.first(Role.SUBNETS)
    if not subnets or not group.lacks(Role.ZONES):
        return None
    names = {known_text(one) or known_text(one, "id") for one in items_at(subnets.value)}
    return subnets if len(names - {""}) > 1 else None


def reserved_template(group: Group) -> Setting | None:
    return block(group) or group.says(Role.MARKET, "interruptible-capacity-reservation")


def efa_group(group: Group) -> Setting | None:
    return group.says(Role.EFA, *TRUE) if group.lacks(Role.PLACEMENT) else None


def new_placement_group(group: Group) -> Setting | None:
    if block(group):  # for which eksctl's is an error
        return group.says(Role.NEW_PLACEMENT, *TRUE)
    if group.first(Role.RESERVATION, Role.RESOURCE_GROUP):
        return group.says(Role.NEW_PLACEMENT, *TRUE) or efa_group(group)
    return None


def reservation_in_zones(group: Group) -> Setting | None:
    if len(group.texts(Role.RESERVATION)) != 1 or Role.RESERVATION in group.unknown:
        return None
    spills_over = group.says(Role.PREFERENCE, "capacity-reservations-first")
    if block(group) or spills_over or not group.lacks(Role.SEGMENTS):
        return None
    return several(group, Role.ZONES)


def _types(group: Group) -> list[Setting]:
    """Those that launch: a list takes the place of the template's one."""
    role = Role.TYPE if group.lacks(Role.TYPES) else Role.TYPES
    return [one for one in group.settings.get(role, ()) if "." in one.text]


def mixed_architectures(group: Group) -> Setting | None:
    has_one_image = group.lacks(Role.OVERRIDE_TEMPLATE, Role.OVERRIDE_IMAGE)
    if not has_one_image or Role.TEMPLATE in group.unknown:
        return None
    types = _types(group)
    return types[0] if len({is_arm(one.text) for one in types}) > 1 else None


def wrong_ami_type(group: Group) -> Setting | None:
    kinds, ami_type = {is_arm(one.text) for one in _types(group)}, group.text(Role.AMI_TYPE)
    differs = "_64" in ami_type and kinds == {"ARM_64" not in ami_type}
    return group.first(Role.AMI_TYPE) if differs and group.lacks(Role.IMAGE) else None


def reservation_with_spot(group: Group) -> Setting | None:
    return group.first(Role.RESERVATION, Role.RESOURCE_GROUP) and spot_template(group)


def pools_ignored(group: Group) -> Setting | None:
    strategy = group.text(Role.SPOT_STRATEGY)
    return group.first(Role.POOLS) if strategy not in ("", "lowest-price") else None


def priority_without_list(group: Group) -> Setting | None:
    if not (group.first(Role.TYPE_SELECTOR) and group.lacks(Role.TYPES)):
        return None
    return group.says(Role.ON_DEMAND_STRATEGY, "prioritized") or group.says(
        Role.SPOT_STRATEGY, "capacity-optimized-prioritized"
    )


def all_on_demand(group: Group) -> Setting | None:
    if group.number(Role.PERCENTAGE, 100) != 100 or spot_template(group):
        return None
    if explicit := group.first(Role.PERCENTAGE):
        return explicit if group.first(Role.PRICE) or _named_spot(group) else None
    return group.first(Role.PRICE, Role.SPOT_STRATEGY, Role.POOLS) or _named_spot(group)


def base_leaves_no_room(group: Group) -> Setting | None:
    wants_spot = group.number(Role.PERCENTAGE, 100) not in (None, 100)
    return group.first(Role.BASE) if wants_spot and _base_fills_group(group) else None


def spot_in_name_only(group: Group) -> Setting | None:
    named = _named_spot(group)
    if not named or spot_template(group) or not group.lacks(Role.MIXED):
        return None
    return (
        None if group.unknown & {Role.MARKET, Role.SPOT, Role.SPOT_OPTIONS, Role.PRICE} else named
    )


def lowest_price(group: Group) -> Setting | None:
    if not mixes_in_spot(group):
        return None
    if group.lacks(Role.SPOT_STRATEGY):
        return group.first(Role.MIXED)
    return group.says(Role.SPOT_STRATEGY, "lowest-price")


def single_spot_type(group: Group) -> Setting | None:
    if group.only_template or Role.TYPES in group.unknown or not group.lacks(Role.TYPE_SELECTOR):
        return None
    if reservation_with_spot(group):
        return None
    role = Role.TYPES if group.texts(Role.TYPES) else Role.TYPE
    return group.first(role) if len(group.texts(role)) == 1 else None


def _ordered_types(group: Group) -> Setting | None:
    """The list, where its author shows that its order matters."""
    if not (first := several(group, Role.TYPES)):
        return None
    items = [setting.value for setting in group.settings[Role.TYPES]]
    on_purpose = group.says(Role.ON_DEMAND_STRATEGY, "prioritized")
    all_spot = group.number(Role.PERCENTAGE) == 0 and group.number(Role.BASE, 0) == 0
    if (on_purpose and all_spot) or group.calls_it_an_order(first.key.line, items):
        return first
    return None


def spot_ignores_order(group: Group) -> Setting | None:
    honoured = group.says(Role.SPOT_STRATEGY, "capacity-optimized-prioritized")
    if honoured or Role.SPOT_STRATEGY in group.unknown:
        return None
    return _ordered_types(group)


def price_ignores_order(group: Group) -> Setting | None:
    by_price = group.says(Role.ON_DEMAND_STRATEGY, "lowest-price")
    return by_price if by_price and _ordered_types(group) else None


def _markets(group: Group) -> tuple[str, str]:
    """A managed group's own and its template's, folded. Both are empty if either is not known."""
    if Role.MARKET in group.unknown:
        return "", ""
    template = _template_market(group)
    return fold(group.text(Role.CAPACITY_TYPE)) or "ondemand", fold(
        template.text if template else ""
    )


def _template_market(group: Group) -> Setting | None:
    own = group.first(Role.CAPACITY_TYPE)
    return next((one for one in group.settings.get(Role.MARKET, ()) if one is not own), None)


def template_is_no_block(group: Group) -> Setting | None:
    """Spot on one side and a block on the other is left to `block-with-spot`."""
    own, template = _markets(group)
    has_template = not group.lacks(Role.TEMPLATE, Role.RESERVATION, Role.RESOURCE_GROUP)
    differs = own == "capacityblock" and template not in ("capacityblock", "spot")
    return group.first(Role.CAPACITY_TYPE) if differs and has_template else None


def on_demand_over(group: Group, market: str) -> Setting | None:
    differs = _markets(group) == ("ondemand", market)
    return group.first(Role.CAPACITY_TYPE, Role.TEMPLATE, Role.MARKET) if differs else None


def spot_in_template(group: Group) -> Setting | None:
    if block(group) or on_demand_over(group, "spot"):
        return None
    market = _template_market(group)
    return market if market and fold(market.text) == "spot" else group.first(Role.SPOT_OPTIONS)
