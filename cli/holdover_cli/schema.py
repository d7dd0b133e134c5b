"""The JSON Schema of `holdover.yaml`, made from the model, for editors."""

import json
from datetime import timedelta
from typing import Any

import msgspec

from holdover.model import duration
from holdover.model.config import Config
from holdover.model.keys import KINDS

SCHEMA_FILE = "holdover.schema.json"

Schema = dict[str, Any]

# What an editor shows beside a key.
_DESCRIPTIONS = {
    "mode": "`act`, or `observe`: report, and change nothing. A group's default is the file's.",
    "clusters": "The clusters whose nodes are drained.",
    "kubeconfigSecret": "The Secrets Manager secret with the kubeconfig, for any cluster but EKS.",
    "managementKubeconfigSecret": "The same, for the Cluster API management cluster.",
    "groups": "The only groups that Holdover changes. The first entry that matches is used.",
    "cluster": "A name from `clusters`.",
    "autoScalingGroup": "An Auto Scaling group's name, or a glob.",
    "nodegroup": "An EKS managed node group's name, or a glob.",
    "nodePool": "A Karpenter NodePool's name, or a glob.",
    "machineDeployment": "A Cluster API MachineDeployment, as namespace/name. Takes globs.",
    "machinePool": "A Cluster API MachinePool, as namespace/name. Takes globs.",
    "gang": "Move all the nodes into one zone, or none of them.",
    "recycleNodes": "Allow a change of launch template that replaces every node of the group.",
    "surge": "Start a Deployment's new pod before evicting the old one. The nearest setting wins.",
    "drainTime": "Eviction starts this long before the deadline. Unset, slow workloads go sooner.",
    "launchTime": "Replacements launch this long before `drainTime`. Unset, sooner if need be.",
    "readyTime": "A replacement that is not Ready after this long has failed.",
    "maxGap": "Wait this long for a scheduled block before trying a lower rung.",
    "minimumStay": "Stay on on-demand at least this long before trying Spot again.",
    "idleTime": "Release a fallback node that has run no workload for this long.",
    "maxFallbackNodes": "The most fallback nodes, for each group that matches.",
    "maxFallbackTime": "Drain and release on-demand nodes after this long.",
    "fallback": "Where the group's capacity goes next, in order.",
    "standby": "Another group of the same kind to scale up, by name or glob.",
    "nodeRoles": "The only roles that Holdover may pass to EC2.",
    "launchTemplates": "The only launch templates that Holdover may add versions to.",
    "network": "Puts the functions in a VPC, for private cluster endpoints.",
    "account": "A deployment or a command that points at any other account is refused.",
    "region": "A deployment or a command that points at any other Region is refused.",
    "pagerDutySecret": "The name of the secret that holds the integration's routing key.",
    "leastSeverity": "Less severe messages are not sent to Slack.",
    "slackWebhookSecret": "The name of the secret that holds the webhook's URL, not the URL.",
}


def schema_text() -> str:
    _, shapes = msgspec.json.schema_components([Config], ref_template="#/definitions/{name}")
    for shape in shapes.values():
        shape["additionalProperties"] = False
        shape["properties"] = {key: _as_typed(key, one) for key, one in shape["properties"].items()}
    shapes["GroupConfig"] |= _exactly_one(KINDS) | {
        "dependencies": {"fallback": ["maxFallbackNodes"]}
    }
    shapes["Rung"] |= _exactly_one(tuple(shapes["Rung"]["properties"]))
    shapes["ReservationRung"] |= _exactly_one(("id", "tags"))
    root = shapes.pop("Config") | {"title": "holdover.yaml", "definitions": shapes}
    return (
        json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", **root}, indent=2) + "\n"
    )


def _as_typed(key: str, field: Schema) -> Schema:
    """msgspec describes the bundled JSON, which has nulls and ISO 8601 durations."""
    field = dict(field)
    for choice in field.pop("anyOf", ()):
        field |= choice if choice.get("type") != "null" else {}
    default = field.pop("default", None)
    if field.get("format") == "duration":
        field = {"type": "string", "pattern": duration.PATTERN, "examples": ["90s", "10m", "2h"]}
        default = default and duration.format_duration(msgspec.convert(default, timedelta))
    if field.get("additionalProperties") == {"type": "string"}:  # a tag of 2025 is read as text
        field["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    if isinstance(default, str | int):
        field["default"] = default
    return field | ({"description": _DESCRIPTIONS[key]} if key in _DESCRIPTIONS else {})


def _exactly_one(keys: tuple[str, ...]) -> Schema:
    return {"oneOf": [{"required": [key]} for key in keys]}
