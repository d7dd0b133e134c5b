"""What a rehearsal asks of a simulated controller, and what it gives one."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from holdover.model.clock import Clock
from holdover.model.config import Config
from holdover_sandbox.aws import InstanceSnapshot, SimulatedAws
from holdover_sandbox.journal import Journal
from holdover_sandbox.kube.api import Manifest
from holdover_sandbox.kube.control_plane import ControlPlane
from holdover_sandbox.kube.settling import Snapshot
from holdover_sandbox.node_setup import NodeSetup

# Every node has it, with the name that the scenario gives its group.
GROUP_LABEL = "sandbox.holdover/group"

Cue = tuple[timedelta, Callable[[], None]]


@dataclass(frozen=True)
class Surroundings:
    """The parts of a rehearsal that a simulated controller may use."""

    config: Config
    aws: SimulatedAws
    plane: ControlPlane
    clock: Clock
    journal: Journal
    start: datetime
    reservation_ids: dict[str, str] = field(default_factory=dict)  # by the scenario's names
    exits: ExitStack = field(default_factory=ExitStack)  # closed when the rehearsal ends


@dataclass(frozen=True)
class NodeTraits:
    """How an instance joins the cluster."""

    group: str
    boot_time: timedelta
    labels: Mapping[str, str] = field(default_factory=dict)  # those that its owner adds
    setup: NodeSetup = field(default_factory=NodeSetup)


class Owner:
    """A simulated controller, present only if its key is in the file. Override what applies."""

    def __init__(self, section: Any, around: Surroundings) -> None:
        self.section, self.around = section, around

    @staticmethod
    def group_names(section: Any) -> Iterable[str]:
        """Its groups, which workloads and happenings may name as `group`."""
        return ()

    def add_capacity(self) -> None:
        """The reservations exist. What it launches now is a Ready node when the scenario starts."""

    def add_objects(self) -> None:
        """The first nodes and the workloads exist. Pods that it adds now start at once."""

    def secrets(self) -> Mapping[str, str]:
        """What Secrets Manager holds, by name."""
        return {}

    def happenings(self) -> Iterable[Cue]:
        """What it does at set times, which are counted from the start."""
        return ()

    def node_traits(self, instance: InstanceSnapshot) -> NodeTraits | None:
        """None for an instance that is not its own."""
        return None

    def hear(self, event: Manifest) -> None:
        """Is told of every EventBridge event, even those that are lost to Holdover."""

    def step(self, cluster: Snapshot) -> bool:
        """Does what is due. While it answers True, the world catches up and asks again."""
        return False

    def next_due(self) -> datetime | None:
        """When `step` has work that only the passing of time brings."""
        return None

    def unsettled(self, cluster: Snapshot) -> str | None:
        """One thing that a real controller has yet to do for it. Time waits until there is none."""
        return None

    def dooms(self, instance: InstanceSnapshot) -> bool:
        """Whether the instance's end is rightful, and so no healthy node's removal."""
        return False

    def time_jobs_stopped(self) -> timedelta:
        """For how long, in all, jobs of its that had run have lacked a Ready worker."""
        return timedelta(0)

    def suspended_jobs(self) -> Iterable[str]:
        """Those of its jobs that have run, and are suspended now."""
        return ()

    def figures(self) -> Mapping[str, float]:
        """What it adds to the score. A scenario bounds them under `expect.figures`."""
        return {}
