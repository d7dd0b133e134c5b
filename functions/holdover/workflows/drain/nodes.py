"""Gives the engine the nodes of stored drains, and turns its progress back into records."""

from collections.abc import Mapping
from concurrent.futures import Executor
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.cluster import Cluster
from holdover.adapters.services import Services
from holdover.decisions.drain import orders
from holdover.decisions.drain.policy import DrainPolicy
from holdover.decisions.drain.progress import closed, observed, policy_for, progressed
from holdover.model.capacity import Instance
from holdover.model.drains import Drain, Order, Tally
from holdover.workflows.drain.connections import READ_EVERY, Connections
from holdover.workflows.drain.engine.drainer import Drainer
from holdover.workflows.drain.engine.inspection import Inspector
from holdover.workflows.drain.engine.marking import lift
from holdover.workflows.drain.engine.node_drain import SLOWEST, NodeDrain
from holdover.workflows.drain.gathering import Gathering

QUICKEST = timedelta(milliseconds=250)
_AT_LEISURE = timedelta(minutes=1)


def retry_pause(drain: Drain) -> timedelta:
    return SLOWEST if drain.phase == "draining" else _AT_LEISURE


def _tally(drain: Drain, node: NodeDrain) -> Tally:
    """The stored one stands until this worker has listed the node's pods."""
    is_under_way = node.cordoned_at or node.phase == "draining" or drain.tally.unlisted
    if node.listed_at or not (node.error or is_under_way):
        return node.tally()
    begun = node.phase == "draining" and drain.phase in ("waiting", "cordoned")
    return replace(drain.tally, unlisted=True) if begun else drain.tally


def _is_newly_cordoned(drain: Drain) -> bool:
    return drain.phase == "waiting" and drain.tally.unlisted


class NodeKeeper:
    """Keeps a `NodeDrain` for each stored drain. Its owner adds EC2's news to `instances`."""

    def __init__(
        self, services: Services, cluster: str, threads: Executor, instances: Mapping[str, Instance]
    ) -> None:
        self._services, self._name, self._threads = services, cluster, threads
        self._clock, self._instances = services.clock, instances
        self._connections = Connections(services)
        self._gathering = Gathering()
        self._drainer: Drainer | None = None  # until there is work, the cluster is left alone
        self._groups: dict[str, str | None] = {}  # by node. Events can outlast their drain.
        self._nodes: dict[str, NodeDrain] = {}
        self._counts: dict[str, Tally] = {}  # newer than the stored ones

    @cached_property
    def _cluster(self) -> Cluster:
        return self._services.clusters.connect(self._name)

    @property
    def has_unsent_events(self) -> bool:
        return self._drainer is not None and self._drainer.has_unsent_events

    @property
    def last_call(self) -> datetime | None:
        """The soonest of any pod that has yet to be told to stop. It may have passed."""
        now = self._clock.now()
        live = (node for node in self._nodes.values() if now < node.ends_at)
        return min((moment for node in live for moment in node.last_calls()), default=None)

    def post_events(self, until: datetime) -> None:
        if self._drainer:
            self._drainer.post_events(until)

    def advance(self, drains: list[Drain]) -> None:
        self._follow_pause()
        nodes = {node: drain for drain in drains if (node := self._node_for(drain))}
        self._groups |= {node.name: drain.group for node, drain in nodes.items()}
        cordoned = [node for node, drain in nodes.items() if _is_newly_cordoned(drain)]
        self._gathering.hold(cordoned, self._clock.now())
        try:
            if nodes or self.has_unsent_events:
                self._drainer = self._drainer or Drainer(
                    self._cluster, self._clock, self._threads, quickest=QUICKEST
                )
                self._drainer.advance(list(nodes))
        except KubeError as error:  # not even a connection
            for node in nodes:
                node.error, node.next_look = str(error), self._clock.now() + SLOWEST

    def outcome(self, drain: Drain, *, stays: bool) -> tuple[Drain, datetime | None]:
        """The record after this round, and when it next needs one.

        If the worker `stays`, new counts are kept back for as long as the node waits its turn,
        since storing them would hold up the evictions.
        """
        now, lead = self._clock.now(), self._lead(drain)
        stored, drain = drain.tally, replace(drain, tally=self._counts.get(drain.id, drain.tally))
        if self._only_observes(drain) and drain.phase == "draining" and not drain.observed:
            self._put_back(drain)
        if (gone := self._is_gone(drain)) or lead is None:
            self._lift(drain)
            return closed(drain, "gone" if gone else "called-off", lead, now), None
        moments = orders.moments_ahead(drain, now)
        node = self._nodes.get(drain.id)
        if node is None or self._only_observes(drain):  # it may have been paused halfway
            self.forget(drain)
            return self._observe(drain, lead, now), min(moments, default=None)
        urgent = orders.is_due(lead, now)
        moments.append(now + _AT_LEISURE if node.error and not urgent else node.next_look or now)
        trouble = node.error if urgent else None
        phase, tally = node.phase, _tally(drain, node)
        if why := self._why_still_needed(drain, lead, node):
            phase, tally = "draining", replace(tally, obstacles=(f"{node.name} {why}",))
            moments += filter(None, (now + READ_EVERY, node.policy.final_look()))
        self._counts.pop(drain.id, None)
        if stays and stored.left and phase == drain.phase == "draining" and node.is_due(now):
            self._counts[drain.id], tally = tally, stored
        after = progressed(drain, lead, phase, tally, trouble, now)
        return replace(after, overruled=node.overruled), min(moments)

    def forget(self, drain: Drain) -> None:
        self._nodes.pop(drain.id, None)
        self._counts.pop(drain.id, None)

    def _why_still_needed(self, drain: Drain, lead: Order, node: NodeDrain) -> str | None:
        """Asked only of an empty node whose instance ends as soon as Holdover calls it drained."""
        has_just_emptied = node.phase == "drained" and drain.phase != "drained"
        ends_with_drain = lead.cause in orders.PLANNED or orders.is_own_hook(lead)
        last_moment = node.policy.final_look()
        has_time = last_moment is None or self._clock.now() < last_moment
        if not (has_just_emptied and ends_with_drain and has_time and node.excluded_at):
            return None
        return self._connections.why_still_open(drain.instance_id, node.excluded_at)

    def _follow_pause(self) -> None:
        """A pause stops every write, and Events that were posted after it would be old news."""
        if self._drainer and (self._services.paused or self._services.paused_groups):
            observes = self._services.config.observes
            self._drainer.drop_events({node for node, one in self._groups.items() if observes(one)})

    def _only_observes(self, drain: Drain) -> bool:
        return self._services.config.observes(drain.group)

    def _standing(self, drain: Drain) -> list[Order]:
        instance = self._instances.get(drain.instance_id)
        return orders.standing_orders(drain, self._clock.now(), instance)

    def _lead(self, drain: Drain) -> Order | None:
        return orders.leading_order(self._standing(drain), self._clock.now())

    def _policy(self, drain: Drain, lead: Order) -> DrainPolicy:
        return policy_for(drain, lead, self._standing(drain), self._services.config)

    def _state(self, drain: Drain) -> str | None:
        instance = self._instances.get(drain.instance_id)
        return instance.state if instance else None

    def _is_gone(self, drain: Drain) -> bool:
        node = self._nodes.get(drain.id)
        ended = self._state(drain) in ("stopped", "terminated")
        return ended or drain.node is None or (node is not None and node.gone)

    def _node_for(self, drain: Drain) -> NodeDrain | None:
        """The engine's side of a drain that has work for it."""
        lead = self._lead(drain)
        if not (lead and drain.node) or self._is_gone(drain) or self._only_observes(drain):
            return None
        policy = self._policy(drain, lead)
        node = self._nodes.get(drain.id)
        # A node that went back to work starts afresh.
        if node is None or (node.phase == "waiting" and node.listed_at):
            node = self._nodes[drain.id] = NodeDrain(
                drain.node, policy, drain.instance_id, drain.phase, drain.overruled, drain.tally
            )
        node.change_policy(policy)
        return node

    def _lift(self, drain: Drain) -> None:
        """A stopped instance comes back as the same node, and must not come back cordoned."""
        if self._state(drain) == "terminated" or self._only_observes(drain):
            return
        if drain.node and (node := self._cluster.node(drain.node, drain.instance_id)):
            lift(self._cluster, node)

    def _put_back(self, drain: Drain) -> None:
        """The one change that a pause makes: no controller looks after a released pod."""
        for pod in self._cluster.pods(drain.node) if drain.node else ():
            self._cluster.put_back(pod)

    def _observe(self, drain: Drain, lead: Order, now: datetime) -> Drain:
        if drain.observed or not drain.node or not orders.is_due(lead, now):
            return drain
        if self._cluster.node(drain.node, drain.instance_id) is None:
            return closed(drain, "gone", lead, now)
        verdicts = Inspector(self._cluster).preview(drain.node, self._policy(drain, lead))
        return observed(drain, lead, verdicts)
