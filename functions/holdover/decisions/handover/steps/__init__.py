"""The steps that take a group from its view to its target, in the order that makes them safe."""

from holdover.decisions.handover.steps import gang, group, nodes
from holdover.decisions.handover.target import Target
from holdover.decisions.handover.view import View
from holdover.model.steps import Step


def toward(view: View, target: Target) -> tuple[Step, ...]:
    return (
        *nodes.do_not_disrupt(view, target),  # before they are empty, or an exclusion drifts them
        *gang.stops(view, target.gang),  # before any worker is evicted from a live job
        *group.exclusions(view, target.exclusions),
        *nodes.allow_disruption(view, target),
        *nodes.unmarks(view, target),  # before a detached node is out of sight
        *nodes.drains(view, target.nodes),
        *nodes.removals(view, target.nodes),
        *(group.changes(view, target.settings, target.nodes) if target.settings else ()),
        *nodes.attachments(view, target.nodes),  # once the maximum has room for them
        *group.standby_sizes(view, target.standbys),
        *nodes.marks(view, target),
        *gang.starts(view, target.gang),
    )
