"""What every stored record has, and the small records that need no module of their own."""

from datetime import datetime, timedelta
from typing import ClassVar, Literal

from msgspec import Struct

from holdover.model.config import Config
from holdover.model.replace import replace
from holdover.model.wiring import Environment

SCHEMA = 2  # the newest. A record that it did not change is still written as schema 1.

OtherDrainer = Literal["Karpenter", "Node Termination Handler"]


class Record(Struct, frozen=True, kw_only=True):
    """An item in the DynamoDB table. `KIND` is its partition key, and `id` its sort key."""

    KIND: ClassVar[str]
    ID: ClassVar[str]  # for a kind that has only one record; the others override `id`

    schema: int = 1
    revision: int = 0  # 0 until stored; a write succeeds only on the revision that was read

    @property
    def id(self) -> str:
        return self.ID

    @property
    def expires(self) -> datetime | None:
        return None


class Placement(Record, frozen=True, kw_only=True):
    """Where an instance is: the index that lets `react` go straight to the node."""

    KIND = "placement"

    instance_id: str
    cluster: str
    node: str
    group: str | None = None
    other_drainer: OtherDrainer | None = None

    @property
    def id(self) -> str:
        return self.instance_id


class Endpoint(Record, frozen=True, kw_only=True):
    """An EKS cluster's address, kept so that `react` need not ask EKS."""

    KIND = "endpoint"

    cluster: str
    server: str
    certificate_authority: str

    @property
    def id(self) -> str:
        return self.cluster


class GroupDigest(Record, frozen=True, kw_only=True):
    """A hash of a group's state. When it changes, the sweep wakes the group's worker."""

    KIND = "digest"

    schema: int = 2
    group: str
    digest: str
    reservations: tuple[str, ...] | None = None  # those whose events concern it; None for all

    @property
    def id(self) -> str:
        return self.group


class Deployment(Record, frozen=True, kw_only=True):
    """What the functions run with, kept so that the commands need only the table."""

    KIND = "deployment"
    ID = "current"

    config: Config
    environment: Environment


class Upkeep(Record, frozen=True, kw_only=True):
    """When the sweep last did the things that it does not do every minute."""

    KIND = "upkeep"
    ID = "sweep"
    SURVEY_NOTED_EVERY: ClassVar[timedelta] = timedelta(minutes=10)

    reviewed_at: datetime | None = None
    lacks_rights: bool = False
    outdated_roles: tuple[str, ...] = ()  # the clusters of which people have been told
    pinged_at: datetime | None = None
    surveyed_at: datetime | None = None  # when it last read a cluster's nodes, roughly
    # For each cluster with nodes that EC2 does not describe: since when, or None once it is told.
    undescribed: dict[str, datetime | None] = {}


Worker = Literal["drain", "handover"]


class Lease(Record, frozen=True, kw_only=True):
    """The right to work on one cluster's drains or one group, held by one worker at a time."""

    KIND = "lease"

    worker: Worker
    subject: str
    generation: int = 0
    held_until: datetime | None = None
    wake_at: datetime | None = None

    @property
    def id(self) -> str:
        return f"{self.worker}/{self.subject}"


class Claim(Struct, frozen=True, kw_only=True):
    """What one group has taken, so that no other group counts on it."""

    count: int = 0  # instances that the group is about to launch
    reservation_id: str | None = None
    standby: str | None = None
    borrowed: tuple[str, ...] = ()


class Claims(Record, frozen=True, kw_only=True):
    """What groups have taken of reservations and standbys. One record, so two cannot race."""

    KIND = "claims"
    ID = "all"

    by_group: dict[str, Claim] = {}

    def with_claim(self, group: str, claim: Claim | None) -> "Claims":
        others = {name: one for name, one in self.by_group.items() if name != group}
        return replace(self, by_group=others | {group: claim} if claim else others)
