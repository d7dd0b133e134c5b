"""What the group should be now, given its state: its nodes, settings, standbys and jobs."""

from msgspec import Struct

from holdover.decisions.handover.target import gang, node_pool, nodes, settings, standbys
from holdover.decisions.handover.target.gang import Gang
from holdover.decisions.handover.target.nodes import Nodes
from holdover.decisions.handover.target.settings import Settings
from holdover.decisions.handover.target.standbys import StandbySize
from holdover.decisions.handover.view import View
from holdover.model.replace import replace


class Target(Struct, frozen=True, kw_only=True):
    """The part for each module of this package. `steps/` works out what is missing."""

    nodes: Nodes
    gang: Gang
    settings: Settings | None = None  # None while Holdover has changed nothing of them
    standbys: tuple[StandbySize, ...] = ()
    exclusions: frozenset[str] = frozenset()  # a NodePool's


def of(view: View) -> Target:
    if view.strategy.provisions_itself:
        return _of_node_pool(view)
    wanted = nodes.of(view)
    return Target(
        nodes=wanted,
        gang=gang.of(view, wanted.emptied),
        settings=settings.of(view, wanted),
        standbys=standbys.of(view, wanted),
    )


def restored(view: View) -> Target:
    """The target of `holdover restore`, which starts no drain and resumes every job."""
    target = of(view)
    return replace(target, nodes=replace(target.nodes, orders={}), gang=gang.restored(view))


def _of_node_pool(view: View) -> Target:
    wanted = node_pool.nodes(view)
    its_gang = gang.of(view, wanted.emptied)
    # Karpenter evicts as soon as a NodeClaim is deleted, which could beat a job's controller.
    if its_gang.jobs.stopping_on.intersection(wanted.terminated):
        wanted = replace(wanted, terminated=())
    return Target(nodes=wanted, gang=its_gang, exclusions=node_pool.exclusions(view))
