"""Ways to break each rule in the source, each with a test that must notice."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "functions" / "holdover"


@dataclass(frozen=True)
class Breakage:
    rule: str  # its number, or `lease`
    what: str
    file: str
    old: str
    new: str
    test: str

    def broken_source(self):
        source = (SOURCE / self.file).read_text()
        if (found := source.count(self.old)) != 1:
            raise ValueError(f"{self.file} has {self.old!r} {found} times; update the breakage")
        return source.replace(self.old, self.new)


def history(name):
    return f"tests/rules/test_histories.py::test_the_rules_hold_and_all_comes_to_rest[{name}]"


DELETED_IN_TIME = (
    "tests/workflows/drain/test_budgets.py"
    "::test_a_lone_replica_is_retried_then_deleted_in_time_and_its_budget_is_named"
)

BREAKAGES = [
    Breakage(
        "1",
        "Every group counts as listed",
        "model/config.py",
        "if key and group.matches(key))",
        "if key)",
        history("block-0"),
    ),
    Breakage(
        "1",
        "A glob catches another cluster's group",
        "adapters/groups/auto_scaling.py",
        "return bool(named) and ",
        "return False and ",
        "tests/adapters/groups/test_auto_scaling.py::test_a_glob_does_not_catch_another_clusters_group",
    ),
    Breakage(
        "2",
        "A node is matched by its name",
        "adapters/kube/cluster.py",
        "if node and instance_id in (None, node.instance_id) else None",
        "",
        "tests/workflows/react/test_finding.py"
        "::test_a_node_that_is_gone_ends_its_drain_frees_its_hook_and_spares_its_namesake",
    ),
    Breakage(
        "2",
        "A node is patched with no precondition",
        "decisions/drain/marks.py",
        '"resourceVersion": metadata.resource_version,',
        "",
        history("block-0"),
    ),
    Breakage(
        "2",
        "A pod is evicted with no precondition",
        "adapters/kube/cluster.py",
        '{"preconditions": {"uid": pod.uid}}',
        "{}",
        history("spot-0"),
    ),
    Breakage(
        "3",
        "A deadline is counted from when the event is handled",
        "decisions/signals/events.py",
        "if hibernates else envelope.time + SPOT_NOTICE",
        "if hibernates else datetime.now(UTC) + SPOT_NOTICE",
        "tests/decisions/signals/test_events.py::test_a_sample_matches_one_rule_and_gives_its_signal",
    ),
    Breakage(
        "3",
        "A drain starts on the block's stored end",
        "workflows/drain/confirm.py",
        "order = order if current.deadline == order.deadline else current",
        "pass",
        "tests/rules/test_live_state.py::test_a_block_is_read_again_before_its_nodes_are_drained",
    ),
    Breakage(
        "3",
        "An instance is terminated on its drain's word alone",
        "decisions/handover/state/phases.py",
        " and member.node.pods == 0",
        "",
        "tests/rules/test_live_state.py::test_a_drained_node_that_has_a_pod_again_is_not_terminated",
    ),
    Breakage(
        "4",
        "A block's drain does not wait for replacements",
        "decisions/handover/target/nodes.py",
        "return move.has_replacements or isinstance(move.phase, WaitingForCapacity)",
        "return True",
        "tests/rules/test_live_state.py::test_replacements_that_are_not_ready_start_no_drain",
    ),
    Breakage(
        "4",
        "A failback does not wait for its replacement",
        "decisions/handover/target/nodes.py",
        "voluntary and isinstance(move.phase, Draining)",
        "voluntary",
        history("spot-1"),
    ),
    Breakage(
        "4",
        "Replacements launch before `launchTime`",
        "decisions/reservations.py",
        "- config.launch_time",
        "- 2 * config.launch_time",
        history("block-0"),
    ),
    Breakage(
        "4",
        "The drain starts before `drainTime`",
        "decisions/drain/orders.py",
        "            start=deadline - config.drain_time,",
        "            start=deadline - 2 * config.drain_time,",
        history("block-0"),
    ),
    Breakage(
        "5",
        "A replacement need not offer the GPUs",
        "decisions/handover/replacements.py",
        "for name, least in needed.items():",
        "for name, least in ():",
        history("block-2"),
    ),
    Breakage(
        "5",
        "A replacement need not be Ready",
        "decisions/handover/replacements.py",
        "or not node.ready ",
        "",
        "tests/rules/test_live_state.py::test_replacements_that_are_not_ready_start_no_drain",
    ),
    Breakage(
        "6",
        "An ordinary reservation ends as a block does",
        "decisions/reservations.py",
        'reservation.kind != "block" or ',
        "",
        history("reservation-0"),
    ),
    Breakage(
        "7",
        "The group beneath EKS is changed",
        "adapters/groups/auto_scaling_translation.py",
        '"eks:nodegroup-name": "it belongs',
        '"no-such-tag": "it belongs',
        history("standby-0"),
    ),
    Breakage(
        "7",
        "The group beneath Cluster API is changed",
        "adapters/groups/auto_scaling_translation.py",
        '"sigs.k8s.io/cluster-api-provider-aws/": ',
        '"no-such-tag": ',
        "tests/adapters/groups/test_auto_scaling.py::test_the_group_beneath_another_owners_is_never_changed",
    ),
    Breakage(
        "7",
        "Another drainer gets no head start",
        "decisions/drain/policy.py",
        "began or now < policy.head_start_ends()",
        "began",
        history("spot-0"),
    ),
    Breakage(
        "7",
        "Another drainer is waited for though it is late",
        "decisions/drain/policy.py",
        "began or now < policy.head_start_ends()",
        "True",
        "tests/workflows/drain/test_causes.py::test_another_drainer_is_left_to_its_work_unless_it_is_late",
    ),
    Breakage(
        "8",
        "Steps are taken before the decision is stored",
        "workflows/handover/worker.py",
        "outcome, group_is_as_planned = self._store(decision), True",
        "[self._access.apply(step, seen) for step in decision.steps]; return self._store(decision)",
        history("block-0"),
    ),
    Breakage(
        "8",
        "Each move stores a new original",
        "decisions/handover/state/owner_size.py",
        "if original is None and moves:",
        "if moves and not view.move:",
        history("spot-1"),
    ),
    Breakage(
        "8",
        "A revert is fought",
        "decisions/handover/drift.py",
        "if all(getattr(one, field) != value for one in written)",
        "if False",
        history("reservation-1"),
    ),
    Breakage(
        "8",
        "A person's cordon is lifted",
        "decisions/drain/marks.py",
        "elif not cordon and annotations.get(CORDONED) == author:",
        "elif not cordon and node.spec.unschedulable:",
        history("block-1"),
    ),
    Breakage(
        "8",
        "The desired capacity comes from the record",
        "decisions/handover/target/sizes.py",
        "return max(least, most if refills else min(most, group.desired))",
        "return most",
        "tests/decisions/handover/test_properties.py",
    ),
    Breakage(
        "9",
        "A budget is bypassed at its first refusal",
        "workflows/drain/engine/evictions.py",
        " and drain.last_call(pod) <= now:",
        ":",
        DELETED_IN_TIME,
    ),
    Breakage(
        "9",
        "A voluntary drain has a last call",
        "decisions/drain/pods.py",
        "if last_call and last_call <= now:",
        "if last_call is None or last_call <= now:",
        "tests/decisions/drain/test_verdicts.py::test_with_no_deadline",
    ),
    Breakage(
        "9",
        "A blocked pod is left to die with its node",
        "workflows/drain/engine/evictions.py",
        "and drain.last_call(pod) <= now:",
        "and False:",
        DELETED_IN_TIME,
    ),
    Breakage(
        "10",
        "A reservation is bought",
        "adapters/groups/auto_scaling.py",
        "case steps.CopyTemplate():",
        "case steps.CopyTemplate() if clients.ec2.purchase_capacity_block("
        'CapacityBlockOfferingId="cbo-1", InstancePlatform="Linux/UNIX"):',
        history("block-0"),
    ),
    Breakage(
        "10",
        "A move ignores the cap",
        "decisions/handover/view.py",
        "(self.config.max_fallback_nodes or 0) - len",
        "99 - len",
        history("block-2"),
    ),
    Breakage(
        "lease",
        "The lease is not checked before each write",
        "workflows/leases.py",
        "guarded_by(turn.keep):\n            wanted",
        "guarded_by(lambda: None):\n            wanted",
        "tests/rules/test_races.py",
    ),
]
