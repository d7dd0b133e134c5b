"""One Lambda function, with its own role and log group, and the queue that feeds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from aws_cdk import Acknowledgment, RemovalPolicy, Validations
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from holdover.model import wiring
from holdover.model.config import Network
from holdover_blueprint import lambdas
from holdover_cdk.asset.code import RUNTIME
from holdover_cdk.duration import duration
from holdover_cdk.encryption import use_key
from holdover_cdk.messaging import Messaging
from holdover_cdk.permissions.grant import Grant
from holdover_cdk.permissions.network import NETWORK_INTERFACES

_WHOLE_CORE_MB = 1769  # Lambda deals out CPU by memory
_FEW_CLUSTERS = 10
_POLLING = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all the functions have in common."""

    code: lambda_.Code
    architecture: lambda_.Architecture
    clusters: int
    messaging: Messaging
    network: Network | None
    key: kms.IKey | None
    permissions_boundary: iam.IManagedPolicy | None
    log_retention: logs.RetentionDays


class Function(Construct):
    """A Lambda function with its role, its log group and any queue that invokes it."""

    def __init__(
        self,
        scope: Construct,
        spec: lambdas.Function,
        *,
        settings: Settings,
        environment: wiring.Environment,
        grants: Iterable[Grant],
    ) -> None:
        super().__init__(scope, spec.name.title())
        messaging = settings.messaging
        self.log_group = logs.LogGroup(
            self,
            "Logs",
            retention=settings.log_retention,
            encryption_key=settings.key,
            removal_policy=RemovalPolicy.DESTROY,
        )
        self.role = iam.Role(
            self,
            "Role",
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            permissions_boundary=settings.permissions_boundary,
        )
        self.log_group.grant_write(self.role)
        for grant in grants:
            grant.give_to(self.role)
        if settings.key:
            use_key(settings.key).give_to(self.role)

        self.handler = lambda_.Function(
            self,
            "Function",
            description=f"Holdover's {spec.name} function",
            runtime=RUNTIME,
            architecture=settings.architecture,
            code=settings.code,
            handler=f"{spec.module}.handler",
            role=self.role,
            log_group=self.log_group,
            timeout=duration(spec.timeout),
            memory_size=_memory_mb(spec, settings.clusters),
            # Powertools makes the service's name the one dimension of every metric.
            environment={**environment.variables(), "POWERTOOLS_SERVICE_NAME": environment.stack},
            # Lambda stops a function at about its 16th turn in one chain of messages. `react` and
            # `sweep` only begin a chain and `notify` only ends one, so they keep that guard.
            recursive_loop=lambda_.RecursiveLoop.ALLOW if spec.queues_itself else None,
            # A failed sweep loses nothing, and its letter would keep the alarm on over real ones.
            dead_letter_queue=messaging.dead_letters if spec == lambdas.REACT else None,
        )
        self._resource = cast(lambda_.CfnFunction, self.handler.node.default_child)
        if spec.queue:
            # Not SqsEventSource, whose grant is wider than polling needs.
            queue = messaging.queues[spec.name]
            Grant(_POLLING, [queue.queue_arn]).give_to(self.role)
            self.handler.add_event_source_mapping(
                "Queue",
                event_source_arn=queue.queue_arn,
                batch_size=spec.queue.batch_size,
                report_batch_item_failures=True,
            )
        if settings.network and spec.reaches_clusters:
            self._join(settings.network)
        self._answer_linters()

    def update_after(self, other: "Function") -> None:
        self._resource.add_resource_dependency(other._resource)

    def _join(self, network: Network) -> None:
        # The `vpc` option wants a VPC's id and zones, which only a look-up in the account gives.
        self._resource.vpc_config = lambda_.CfnFunction.VpcConfigProperty(
            subnet_ids=list(network.subnets), security_group_ids=list(network.security_groups)
        )
        for grant in NETWORK_INTERFACES:
            grant.give_to(self.role)

    def _answer_linters(self) -> None:
        Validations.of(self.handler).acknowledge(
            Acknowledgment(
                id="AwsSolutions-L1",
                reason="The asset's wheels and bytecode are built for this Python version.",
            )
        )
        # W3005: the CDK always adds a DependsOn for the role, which the Role property implies.
        self._resource.add_metadata("cfn-lint", {"config": {"ignore_checks": ["W3005"]}})


def _memory_mb(spec: lambdas.Function, clusters: int) -> int:
    """`react` and `drain` race a deadline. `sweep` surveys every cluster's nodes."""
    if spec == lambdas.SWEEP and clusters > _FEW_CLUSTERS:
        return _WHOLE_CORE_MB
    return {lambdas.REACT: _WHOLE_CORE_MB, lambdas.DRAIN: 1024}.get(spec, 512)
