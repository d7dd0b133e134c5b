"""What a group's nodes bring to the cluster: labels, startup taints and extended resources."""

from datetime import timedelta

from msgspec import field

from holdover.model.config import Section
from holdover_sandbox.kube.kubelet import DEVICE_PLUGIN_DELAY
from holdover_sandbox.kube.manifests import GPU, is_gpu
from holdover_sandbox.scenario_fields import Amount, Delay, check_extended, parse_delay


class NodeSetup(Section, frozen=True, kw_only=True):
    """The keys that an entry of `groups` and one of `nodegroups` share."""

    labels: dict[str, str] = field(default_factory=dict)
    startup_taints: dict[str, Delay] = field(default_factory=dict)
    resources: dict[str, Amount] = field(default_factory=dict)
    resources_after: Delay | None = None

    def __post_init__(self) -> None:
        check_extended(self.resources)
        for delay in filter(None, (self.resources_after, *self.startup_taints.values())):
            parse_delay(delay)  # which refuses one that is too long

    def offers(self, gpus: int) -> dict[str, int]:
        """NVIDIA's plugin offers shared or partitioned GPUs in place of the whole ones."""
        whole = {GPU: gpus} if gpus and not any(map(is_gpu, self.resources)) else {}
        return whole | self.resources

    @property
    def plugin_delay(self) -> timedelta | None:
        """From a new node's joining to its offering its resources. None is never."""
        return parse_delay(self.resources_after) if self.resources_after else DEVICE_PLUGIN_DELAY

    @property
    def taint_lives(self) -> dict[str, timedelta | None]:
        """How long each startup taint stays on a new node. None is for good."""
        return {key: parse_delay(delay) for key, delay in self.startup_taints.items()}
