"""A user's own app, with two Holdovers that between them take every option. It bundles nothing."""

import msgspec
from aws_cdk import App, Environment, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk.aws_logs import RetentionDays
from cdk_nag import AwsSolutionsChecks

from holdover.model.config import Config
from holdover_cdk import Holdover

_LADDER = {"maxFallbackNodes": 2, "fallback": [{"onDemand": {}}]}
# Everything that widens a role, so that the roles hold all that they ever can.
EVERYTHING = {
    "mode": "act",
    "clusters": [
        {"name": "training"},
        {"name": "lab", "kubeconfigSecret": "lab", "managementKubeconfigSecret": "management"},
    ],
    "groups": [
        {"autoScalingGroup": "gpu", "cluster": "training", **_LADDER},
        {"nodegroup": "p5", "cluster": "training", **_LADDER},
        {"nodePool": "pool", "cluster": "training"},
        {"machinePool": "ml/gpu", "cluster": "lab"},
    ],
    "permissions": {
        "nodeRoles": ["arn:aws-cn:iam::111122223333:role/node"],
        "launchTemplates": ["lt-0a"],
    },
    "notify": {"slackWebhookSecret": "slack", "pagerDutySecret": "pager"},
}
CONFIG = msgspec.convert(EVERYTHING, Config)


def new_app(**options):
    return App(context={"aws:cdk:bundling-stacks": []}, **options)


def synthesize(folder):
    app = new_app(outdir=str(folder))
    platform = Stack(app, "Platform")
    holdover = Holdover(
        platform,
        "Capacity",
        config=CONFIG,
        vpc=ec2.Vpc(platform, "Vpc", nat_gateways=1),
        encryption_key=kms.Key(platform, "Key"),
        permissions_boundary=iam.ManagedPolicy.from_managed_policy_name(platform, "Edge", "edge"),
        log_retention=RetentionDays.ONE_WEEK,
        dashboard=True,
    )
    china = Stack(app, "China", env=Environment(account="111122223333", region="cn-north-1"))
    Holdover(china, "Capacity", config=CONFIG, topic=sns.Topic(china, "Theirs"))
    app.synth()
    assert [
        each.rule_name for each in AwsSolutionsChecks().validate_scope(holdover).violations
    ] == []
