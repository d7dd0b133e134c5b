"""Every rule. The ids are stable: people's suppressions and dashboards hold them."""

from enum import Enum
from typing import Literal

Severity = Literal["error", "warning"]


class Rule(Enum):
    """A kind of mistake that `holdover check` reports."""

    KEY_CASE = "error", "A key differs from the tool's only in case or punctuation"
    KEY_TYPO = "error", "A key is a near miss of a capacity setting"
    FOREIGN_KEY = "error", "A key belongs to another tool, or another kind of group"
    MISPLACED_KEY = "error", "A key is at the wrong level"
    UNKNOWN_KEY = "error", "A section of capacity settings has a key that the tool does not know"
    DUPLICATE_KEY = "error", "A capacity setting is given twice"
    INVALID_VALUE = "error", "A value is misspelt, out of range or of the wrong type"
    ALLOCATION_STRATEGY = "error", "Auto Scaling does not take this allocation strategy"
    CONFLICTING_SETTINGS = "error", "Two settings exclude each other"
    EMPTY_TARGET = "error", "A reservation target or selector names no reservation"
    BLOCK_WITHOUT_RESERVATION = "error", "A Capacity Block group names no reservation"
    BLOCK_WITH_SPOT = "error", "A group asks for both a Capacity Block and Spot"
    BLOCK_WITH_MIXED_POLICY = "error", "A mixed policy without segments has a block template"
    BLOCK_WITH_PLACEMENT_GROUP = "error", "A Capacity Block group has a placement group"
    BLOCK_IN_SEVERAL_ZONES = "error", "A Capacity Block group spans several zones"
    BLOCK_WITH_SEVERAL_TYPES = "error", "A Capacity Block group lists several instance types"
    BLOCK_WITHOUT_MARKET = "error", "A Capacity Block is targeted with no `capacity-block` market"
    RESERVATION_WITH_SPOT = "error", "A Spot template targets a reservation"
    SPOT_WITH_MIXED_POLICY = "error", "A mixed policy has a template that asks for Spot"
    SPOT_WITHOUT_OPTIONS = (
        "error",
        "A Cluster API pool has `marketType: Spot` and no `spotMarketOptions`",
    )
    SPOT_IN_TEMPLATE = "error", "A managed node group's launch template asks for Spot"
    MARKET_MISMATCH = "error", "A node group's capacity type disagrees with its launch template"
    TYPE_TWICE = "error", "A managed node group and its launch template both give a type"
    MIXED_ARCHITECTURES = "error", "One image must serve both Arm and x86"
    POOLS_IGNORED = "error", "Spot pools are set with a strategy that has no use for them"
    RESERVED_NOT_ALLOWED = "error", "No NodePool of a class with reservations allows `reserved`"
    RESERVED_WITHOUT_RESERVATION = (
        "error",
        "A NodePool allows only `reserved`, and its class selects no reservation",
    )
    HOLDOVER_CONFIG = "error", "Holdover would refuse this `holdover.yaml`"
    UNREADABLE_FILE = "error", "A file cannot be read, or is not valid YAML, JSON or HCL"
    LIMIT_EXCEEDED = "error", "A file is past a limit on size, nesting or aliases"
    NO_SPOT = "warning", "A group that looks meant for Spot launches none"
    LOWEST_PRICE = "warning", "Spot is allocated by price alone"
    SINGLE_SPOT_TYPE = "warning", "A Spot group has one instance type"
    ORDER_IGNORED = "warning", "The tool will ignore the order of a list of types"
    UNKNOWN_INSTANCE_TYPE = "warning", "A family has no such size, unless the size is new"
    RESERVATION_IGNORED = "warning", "The tool drops a reservation, as it makes no launch template"
    RESERVATION_IN_SEVERAL_ZONES = "warning", "A group that targets one reservation spans zones"
    NEW_PLACEMENT_GROUP = "warning", "The tool makes a placement group for a reservation's nodes"
    BLOCK_ZONE_UNCLEAR = "warning", "A Capacity Block group is not held to one zone or subnet"
    BLOCK_WITHOUT_LADDER = "warning", "`holdover.yaml` gives a Capacity Block group no fallback"
    NO_NODE_ROLES = (
        "warning",
        "A ladder changes launch templates, and `permissions.nodeRoles` is empty",
    )
    UNKNOWN_RULE = "warning", "A suppression names no rule"

    def __init__(self, severity: Severity, summary: str) -> None:
        self.severity, self.summary = severity, summary
        self.id = self.name.lower().replace("_", "-")


BY_ID = {rule.id: rule for rule in Rule}
