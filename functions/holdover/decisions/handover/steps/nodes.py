"""The steps on single nodes."""

from collections.abc import Iterator

from holdover.decisions.drain.orders import voluntary_order
from holdover.decisions.handover.causes import cause_of
from holdover.decisions.handover.target import Target
from holdover.decisions.handover.target.nodes import Nodes, has_voluntary_order
from holdover.decisions.handover.view import View, ids
from holdover.decisions.notices.wording import count, listing, moment
from holdover.model import steps
from holdover.model.kube import workload_name

_STOPPED = "the empty nodes of a stopped job"


def drains(view: View, nodes: Nodes) -> Iterator[steps.Step]:
    ordered = ids(filter(has_voluntary_order, view.members))
    if new := tuple(key for key in nodes.drained if key not in (*ordered, *nodes.removed)):
        what, why = f"Cordon and drain {count(len(new), 'node')}", "no budget is bypassed"
        cause = view.move and cause_of(view.move)
        is_replaced = cause and cause.launches and not cause.undoes_a_move
        order = voluntary_order(view.now, "yes" if is_replaced else "if-room")
        yield steps.StartDrain(instances=new, order=order, what=what, why=why)
    outgoing = view.move.outgoing if view.move else ()
    if stray := tuple(key for key in ordered if key not in outgoing):
        what = f"Put {count(len(stray), 'node')} back to work"
        yield steps.CancelDrain(instances=stray, what=what, why="the move is off")
    for order, some in nodes.orders.items():
        what = f"Cordon and drain {count(len(some), 'node')}"
        why = f"the deadline is {moment(order.deadline or view.now)}"
        if order.timetable and order.timetable.early:
            early = listing((workload_name(name) for name, _ in order.timetable.early), 3)
            what = f"Cordon {count(len(some), 'node')}, and start to move {early}"
            why += f"; other pods stay until {moment(order.timetable.others)}"
        elif view.strategy.provisions_itself and not order.timetable:
            what = f"Hold {count(len(some), 'node')} to the deadline"
            why = "Karpenter would leave a blocked pod to die"
        yield steps.StartDrain(instances=some, order=order, what=what, why=why)


def removals(view: View, nodes: Nodes) -> Iterator[steps.Step]:
    for name in dict.fromkeys(view.listed[key].name for key in nodes.removed):
        if empty := tuple(key for key in nodes.terminated if view.listed[key].name == name):
            what, why = f"Terminate {count(len(empty), 'instance')}", "no workload is left there"
            if view.strategy.provisions_itself:
                what = f"Delete {count(len(empty), 'NodeClaim')}"
                why = "Karpenter drains and replaces them"
            yield steps.Terminate(group=name, instances=empty, what=what, why=why)
        if late := tuple(key for key in nodes.detached if view.listed[key].name == name):
            what = f"Detach {count(len(late), 'instance')}"
            why = "EC2 is about to end them, and the group would replace them a second time"
            yield steps.Detach(group=name, instances=late, what=what, why=why)


def attachments(view: View, nodes: Nodes) -> Iterator[steps.Step]:
    if back := nodes.attached:
        what, why = f"Attach {count(len(back), 'instance')} again", "their block was extended"
        yield steps.Attach(group=view.group.name, instances=back, what=what, why=why)


def marks(view: View, target: Target) -> Iterator[steps.Step]:
    kept = () if view.strategy.provisions_itself else target.gang.kept
    unprotected = ids(one for one in view.members if one.node and not one.node.protected)
    if bare := tuple(key for key in unprotected if key in (*target.nodes.protected, *kept)):
        what = f"Mark {count(len(bare), 'node')} scale-down-disabled"
        why = f"Cluster Autoscaler would remove {_STOPPED if kept else 'an empty replacement'}"
        yield steps.Protect(instances=bare, on=True, what=what, why=why)


def unmarks(view: View, target: Target) -> Iterator[steps.Step]:
    """With its undo log closed, the marks on a group's nodes are those of a group that borrows."""
    own = (*(ids(view.members) if target.settings else ()), *view.undo.kept_nodes)
    marked = ids(m for m in view.seen.all_members() if m.node and m.node.protected_by_holdover)
    wanted = (*target.nodes.protected, *target.gang.kept, *target.nodes.terminated, *view.removing)
    if done := tuple(key for key in marked if key in own and key not in wanted):
        what, why = f"Unmark {count(len(done), 'node')}", "they may be scaled down again"
        yield steps.Protect(instances=done, on=False, what=what, why=why)


def do_not_disrupt(view: View, target: Target) -> Iterator[steps.Step]:
    if bare := tuple(sorted(_undisruptable(view, target) - view.seen.undisruptable)):
        what = f"Mark {count(len(bare), 'node')} do-not-disrupt"
        why = "the requirement makes them drift, and block time is paid for"
        why = f"Karpenter would remove {_STOPPED}" if target.gang.kept else why
        yield steps.SetDoNotDisrupt(instances=bare, on=True, what=what, why=why)


def allow_disruption(view: View, target: Target) -> Iterator[steps.Step]:
    if free := tuple(sorted(view.seen.marked_undisruptable - _undisruptable(view, target))):
        what = f"Let Karpenter disrupt {count(len(free), 'node')} again"
        why = "no job waits for them" if view.undo.kept_nodes else "their block goes on"
        yield steps.SetDoNotDisrupt(instances=free, on=False, what=what, why=why)


def _undisruptable(view: View, target: Target) -> set[str]:
    is_allowed = view.strategy.provisions_itself and not view.group.hands_off
    return {*target.nodes.undisruptable, *(target.gang.kept if is_allowed else ())}
