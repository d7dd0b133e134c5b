"""The changes that a handover can make. Each is safe to repeat."""

from datetime import datetime

from msgspec import Struct

from holdover.model.drains import Order
from holdover.model.groups import Bounds, Launch, TemplateData
from holdover.model.jobs import JobRef


class _Step(Struct, frozen=True, kw_only=True, tag=True):
    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: {self.why}"


class CopyTemplate(_Step, frozen=True, kw_only=True):
    name: str
    data: TemplateData


class DeleteTemplate(_Step, frozen=True, kw_only=True):
    name: str


class UpdateGroup(_Step, frozen=True, kw_only=True):
    """None leaves a setting alone."""

    group: str
    launch: Launch | None = None
    bounds: Bounds | None = None
    desired: int | None = None


class SetRebalancing(_Step, frozen=True, kw_only=True):
    on: bool


class SetHook(_Step, frozen=True, kw_only=True):
    on: bool


class Protect(_Step, frozen=True, kw_only=True):
    instances: tuple[str, ...]
    on: bool


class StartDrain(_Step, frozen=True, kw_only=True):
    instances: tuple[str, ...]
    order: Order


class CancelDrain(_Step, frozen=True, kw_only=True):
    instances: tuple[str, ...]


class Terminate(_Step, frozen=True, kw_only=True):
    """By name, lowering the desired capacity with each."""

    group: str
    instances: tuple[str, ...]


class Detach(_Step, frozen=True, kw_only=True):
    group: str
    instances: tuple[str, ...]


class Attach(_Step, frozen=True, kw_only=True):
    """Puts running instances back in a group, raising the desired capacity with each."""

    group: str
    instances: tuple[str, ...]


class ExcludeReservation(_Step, frozen=True, kw_only=True):
    """Keeps a NodePool out of a reservation."""

    reservation_id: str
    on: bool


class SetDoNotDisrupt(_Step, frozen=True, kw_only=True):
    """Keeps Karpenter from disrupting nodes."""

    instances: tuple[str, ...]
    on: bool


class SuspendJob(_Step, frozen=True, kw_only=True):
    job: JobRef


class ResumeJob(_Step, frozen=True, kw_only=True):
    job: JobRef


class HoldQueue(_Step, frozen=True, kw_only=True):
    """Stops a ClusterQueue's admissions, or joins the hold that another group has on it."""

    queue: str
    until: datetime


class ReleaseQueue(_Step, frozen=True, kw_only=True):
    queue: str


NodeStep = Protect | StartDrain | CancelDrain
JobStep = SuspendJob | ResumeJob | HoldQueue | ReleaseQueue
TemplateStep = CopyTemplate | DeleteTemplate
AutoScalingStep = SetRebalancing | SetHook | Detach | Attach
NodePoolStep = ExcludeReservation | SetDoNotDisrupt
GroupStep = UpdateGroup | Terminate | TemplateStep | AutoScalingStep | NodePoolStep
Step = NodeStep | JobStep | GroupStep
# A cluster's error with one of these does not keep the steps after it from being tried.
MarkingStep = Protect | SetDoNotDisrupt | JobStep
