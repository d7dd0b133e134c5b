"""The names and settings that the functions share with the stack that deploys them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Self

CONFIG_FILE = "holdover.json"  # at the root of the Lambda asset
METRICS_NAMESPACE = "Holdover"
SWEEP_INTERVAL = timedelta(minutes=1)
SWEEP_TIMEOUT = timedelta(minutes=2)
REQUEST_KEY = "holdover"  # marks a direct invocation; no event from EventBridge or SQS has it

# On the launch templates that Holdover makes; IAM lets it delete no others.
TEMPLATE_TAG = "holdover/group"
# The only lifecycle hook that Holdover completes.
TERMINATE_HOOK = "holdover-drain"


# The `detail-type` of each EventBridge event that `react` reads.
SPOT_WARNING = "EC2 Spot Instance Interruption Warning"
RESERVATION_INTERRUPTION = "EC2 Capacity Reservation Instance Interruption Warning"
STATE_CHANGE = "EC2 Instance State-change Notification"
TERMINATE_ACTION = "EC2 Instance-terminate Lifecycle Action"
LAUNCH_FAILED = "EC2 Instance Launch Unsuccessful"
HEALTH = "AWS Health Event"
# AWS documents some events under two names.
REBALANCE = ("EC2 Instance Rebalance Recommendation", "EC2 Spot Instance Rebalance Recommended")
RESERVATION_PREFIXES = ("EC2 Capacity Reservation ", "Capacity Block ")


@dataclass(frozen=True)
class Environment:
    """What the stack tells every function. `table` comes from `HOLDOVER_TABLE`, and so on."""

    table: str
    topic_arn: str
    drain_queue_url: str
    handover_queue_url: str
    notify_queue_url: str
    dead_letter_queue_url: str
    stack: str = "Holdover"
    functions_to_ping: str = ""  # names, with spaces between; only for a sweep in a VPC
    version: str = ""  # the first release did not say

    @property
    def account(self) -> str:
        return self.topic_arn.split(":")[4]

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        names = {field.name: _variable(field.name) for field in fields(cls)}
        return cls(**{field: variables[name] for field, name in names.items() if name in variables})

    def variables(self) -> dict[str, str]:
        return {_variable(name): value for name, value in vars(self).items() if value}


def _variable(field_name: str) -> str:
    return f"HOLDOVER_{field_name.upper()}"
