"""The calls that each function's code makes. Its trigger and its logs bring their own grants."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from aws_cdk import Stack
from aws_cdk.aws_dynamodb import ITable

from holdover.model.config import Config
from holdover.model.incidents import Incident
from holdover_blueprint import lambdas
from holdover_cdk.messaging import Messaging
from holdover_cdk.permissions import capacity, nodegroups
from holdover_cdk.permissions.grant import Grant

_RESERVATION_READS = (
    "ec2:DescribeInstances",
    "ec2:DescribeCapacityReservations",
    "ec2:DescribeCapacityBlocks",
)
_GROUP_READS = (
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeScheduledActions",
)


@dataclass(frozen=True)
class Permissions:
    """Works out each function's IAM grants from the config."""

    stack: Stack
    config: Config
    table: ITable
    messaging: Messaging

    def of(self, function: lambdas.Function) -> list[Grant]:
        own = {
            lambdas.REACT: self._react,
            lambdas.SWEEP: self._sweep,
            lambdas.DRAIN: self._drain,
            lambdas.HANDOVER: self._handover,
            lambdas.NOTIFY: self._notify,
        }[function]
        dead_letters = Grant(["sqs:SendMessage"], [self.messaging.dead_letters.queue_arn])
        return own() if function == lambdas.SWEEP else [*own(), dead_letters]

    def _react(self) -> list[Grant]:
        return [
            self._use_table("GetItem", "BatchGetItem", "PutItem"),
            self._wake_workers(),
            *self._reach_clusters(),
        ]

    def _sweep(self) -> list[Grant]:
        return [
            *self._workflow(),
            capacity.describe(
                *_RESERVATION_READS, *_GROUP_READS, "autoscaling:DescribeLifecycleHooks"
            ),
            self._reach_management_clusters(),
        ]

    def _drain(self) -> list[Grant]:
        return [
            *self._workflow(),
            capacity.describe(
                *_RESERVATION_READS,
                "ec2:DescribeCapacityBlockExtensionHistory",
                "autoscaling:DescribeLifecycleHooks",
                "elasticloadbalancing:DescribeTargetGroups",
                "elasticloadbalancing:DescribeTargetHealth",
            ),
            *capacity.change_groups(
                self.stack,
                self.config,
                "autoscaling:CompleteLifecycleAction",
                "autoscaling:RecordLifecycleActionHeartbeat",
            ),
        ]

    def _handover(self) -> list[Grant]:
        return [
            *self._workflow(),
            capacity.describe(
                *_RESERVATION_READS,
                *_GROUP_READS,
                "ec2:DescribeCapacityBlockExtensionHistory",
                "ec2:DescribeCapacityBlockExtensionOfferings",
                "ec2:DescribeCapacityBlockOfferings",
                "ec2:DescribeImages",
                "ec2:DescribeInstanceTypeOfferings",
                "ec2:DescribeInstanceTypes",
                "ec2:DescribeLaunchTemplates",
                "ec2:DescribeLaunchTemplateVersions",
                "ec2:DescribeSubnets",
                "autoscaling:DescribeInstanceRefreshes",
                "autoscaling:DescribeLifecycleHooks",
                "autoscaling:DescribeScalingActivities",
            ),
            self._reach_management_clusters(),
            *capacity.read_fallback_limits(self.stack),
            *capacity.change_groups(
                self.stack,
                self.config,
                "autoscaling:UpdateAutoScalingGroup",
                "autoscaling:SuspendProcesses",
                "autoscaling:ResumeProcesses",
                "autoscaling:TerminateInstanceInAutoScalingGroup",
                "autoscaling:DetachInstances",
                "autoscaling:AttachInstances",
                "autoscaling:PutLifecycleHook",
                "autoscaling:DeleteLifecycleHook",
            ),
            *nodegroups.read_and_change(self.stack, self.config),
            *capacity.shrink_machine_pools(self.stack, self.config),
            *capacity.swap_templates(self.stack, self.config),
        ]

    def _notify(self) -> list[Grant]:
        own_queue = self._queue_arns(lambdas.NOTIFY)
        grants = [
            self._read_secrets(self.config.notify_secrets()),
            Grant(["sqs:ChangeMessageVisibility"], own_queue),
        ]
        if self.config.notify.pager_duty_secret:
            only_incidents = {
                "ForAllValues:StringEquals": {"dynamodb:LeadingKeys": [Incident.KIND]}
            }
            grants.append(replace(self._use_table("GetItem", "PutItem"), conditions=only_incidents))
            grants.append(Grant(["sqs:SendMessage"], own_queue))
        return grants

    def _workflow(self) -> list[Grant]:
        return [
            # A transaction has no action of its own: IAM checks each of its items.
            self._use_table("GetItem", "BatchGetItem", "Query", "PutItem", "DeleteItem"),
            self._wake_workers(),
            Grant(["sns:Publish"], [self.messaging.topic.topic_arn]),
            *self._reach_clusters(),
        ]

    def _use_table(self, *actions: str) -> Grant:
        return Grant([f"dynamodb:{action}" for action in actions], [self.table.table_arn])

    def _wake_workers(self) -> Grant:
        return Grant(["sqs:SendMessage"], self._queue_arns(lambdas.DRAIN, lambdas.HANDOVER))

    def _reach_clusters(self) -> list[Grant]:
        clusters = self.config.clusters
        eks_clusters = [
            self.stack.format_arn(service="eks", resource=f"cluster/{cluster.name}")
            for cluster in clusters
            if not cluster.kubeconfig_secret
        ]
        return [
            Grant(["eks:DescribeCluster"], eks_clusters),
            self._read_secrets(cluster.kubeconfig_secret for cluster in clusters),
        ]

    def _reach_management_clusters(self) -> Grant:
        return self._read_secrets(one.management_kubeconfig_secret for one in self.config.clusters)

    def _queue_arns(self, *functions: lambdas.Function) -> list[str]:
        return [self.messaging.queues[function.name].queue_arn for function in functions]

    def _read_secrets(self, secrets: Iterable[str | None]) -> Grant:
        # Secrets Manager ends an ARN with six random characters, which users may have left off.
        arns = []
        for secret in filter(None, secrets):
            if secret.startswith("arn:"):
                arns += [secret, f"{secret}-??????"]
            else:
                name = f"secret:{secret}-??????"
                arns.append(self.stack.format_arn(service="secretsmanager", resource=name))
        return Grant(["secretsmanager:GetSecretValue"], arns)
