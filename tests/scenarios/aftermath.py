"""Plays one of the small scenarios in `crashes/`, and holds it to the end that it must reach."""

import json
from pathlib import Path

from holdover_sandbox.rehearsal import play
from tests.rules.record import read_handover

FOLDER = Path(__file__).parent / "crashes"
ON_A_COPY = "gpu-block: 0 to 4, desired 2, on Holdover's template"
MOVED = {ON_A_COPY, "4 instances launched", "1 template of Holdover's", "open: gpu-block"}
ENDS = {
    "block": MOVED,
    "gang": MOVED,
    "kueue": MOVED | {"finetune is suspended"},
    "spot": {"web: 0 to 4, desired 2, on-demand base 0", "4 instances launched"},
    "eks": {
        "gpu-spot: 0 to 2, desired 2, on-demand base 0",
        "gpu-on-demand: 0 to 1, desired 0, on its own template",
        "4 instances launched",
    },
}


def path_of(name):
    return str(FOLDER / f"{name}.yaml")


def judged(rehearse, monkeypatch, name, saboteur):
    """What went wrong. Only the errors that the saboteur inflicts are allowed."""
    end, outcome = set(), play._Rehearsal.outcome

    def with_the_end(rehearsal):
        end.update(_in_aws(rehearsal._aws), _in_table(rehearsal._aws))
        end.update(_in_cluster(rehearsal._nodes._cluster, has_kueue=name == "kueue"))
        return outcome(rehearsal)

    with monkeypatch.context() as patching:
        patching.setattr(play._Rehearsal, "outcome", with_the_end)
        played = rehearse(path_of(name))
    return [
        *(line for line in played.failures if not line.startswith("handlerErrors")),
        *saboteur.other_errors,
        *(f"left: {line}" for line in end - ENDS[name]),
        *(f"missing: {line}" for line in ENDS[name] - end),
    ]


def _in_aws(aws):
    scaling = aws.client("autoscaling")
    yield f"{len(aws.instances())} instances launched"
    templates = aws.client("ec2").describe_launch_templates()["LaunchTemplates"]
    if copies := sum(one["LaunchTemplateName"].startswith("holdover-") for one in templates):
        yield f"{copies} template of Holdover's"
    for group in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]:
        name = group["AutoScalingGroupName"]
        hooks = scaling.describe_lifecycle_hooks(AutoScalingGroupName=name)["LifecycleHooks"]
        yield from (f"a hook on {name}" for one in hooks if "holdover" in one["LifecycleHookName"])
        yield from (f"{one['ProcessName']} suspended" for one in group["SuspendedProcesses"])
        name = {tag["Key"]: tag["Value"] for tag in group["Tags"]}.get("eks:nodegroup-name", name)
        sizes = "{MinSize} to {MaxSize}, desired {DesiredCapacity}".format(**group)
        yield f"{name}: {sizes}, {_launches(group)}"


def _launches(group):
    if policy := group.get("MixedInstancesPolicy"):
        return f"on-demand base {policy['InstancesDistribution']['OnDemandBaseCapacity']}"
    is_copy = group["LaunchTemplate"]["LaunchTemplateName"].startswith("holdover-")
    return "on Holdover's template" if is_copy else "on its own template"


def _in_table(aws):
    for item in aws.client("dynamodb").scan(TableName="holdover")["Items"]:
        kind, record = item["pk"]["S"], json.loads(item["body"]["S"])
        if kind == "outbox":
            yield f"unsent: {record['title']}"
        elif kind == "drain" and not record["closed_at"]:
            yield f"a drain that is {record['phase']}"
        elif kind == "handover":
            stored = read_handover(record)
            if stored.original or stored.suspended_jobs:
                yield f"{'moving' if stored.is_moving else 'open'}: {record['group']}"
            undo = record["undo"]
            if record["stoppages"] or undo["held_queues"] or undo["kept_nodes"]:
                yield "a job that is still followed"
        elif kind == "claims" and record["by_group"]:
            yield "a claim"


def _in_cluster(cluster, *, has_kueue):
    for kind in ("Node", "Pod", "Job", *(("Workload", "ClusterQueue") if has_kueue else ())):
        for one in cluster.list(kind):
            marks = one["metadata"].get("annotations", {}) | one["metadata"].get("labels", {})
            for mark in marks:
                if mark.startswith("holdover/") or mark.endswith(("disabled", "load-balancers")):
                    yield f"{mark} on a {kind}"
            if one["spec"].get("suspend"):
                yield f"{one['metadata']['name']} is suspended"
