"""Notes what a group is like at rest, for a move that starts when that is too late to see."""

from collections.abc import Sequence

from holdover.decisions.handover import capacity, replacements
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.events import Event, MoveStarted
from holdover.decisions.handover.view import View
from holdover.model.handovers import Memory
from holdover.model.replace import replace


def at_rest(view: View) -> Memory:
    memory = view.record.memory
    if not (view.config.fallback or view.undo.original):
        return memory
    blocks = [one for one in map(view.reservation_of, view.seen.members) if one]
    block_size = sum(one.kind == "block" for one in blocks)
    return replace(
        memory,
        desired=memory.desired if view.warned else view.group.desired,
        block_size=memory.block_size if capacity.is_spent(view, view.own_option) else block_size,
        resources=_resources(view),
        idle_since={
            one.id: memory.idle_since.get(one.id, view.now)
            for one in view.billed
            if one.node and one.node.pods == 0 and one.id not in view.undo.kept_nodes
        },
    )


def after(view: View, events: Sequence[Event]) -> Memory:
    """Forgets what a move has just made use of, so that no later one uses it again."""
    memory = view.record.memory
    for move in (one.move for one in events if isinstance(one, MoveStarted)):
        if cause_of(move).capacity_ended:
            memory = replace(memory, block_size=0)
        elif move.deadline:
            memory = replace(memory, desired=view.group.desired - len(move.leaving))
    return memory


def _resources(view: View) -> dict[str, int]:
    """They are forgotten once nodes settle without any: the owner may have changed the type."""
    memory, long_ago = view.record.memory, view.now - view.config.ready_time
    settled = any(one.node and one.instance.launched_at <= long_ago for one in view.members)
    unwanted = not (view.owner_size or memory.block_size)
    offered = replacements.needed_resources(view.members)
    return offered if offered or settled or unwanted else memory.resources
