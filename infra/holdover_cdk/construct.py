"""The construct, which puts the parts together as `holdover_blueprint` describes."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from aws_cdk import RemovalPolicy, Stack, Tags
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_ec2 as ec2
from aws_cdk.aws_iam import IManagedPolicy
from aws_cdk.aws_kms import IKey
from aws_cdk.aws_lambda import Architecture, Code
from aws_cdk.aws_logs import RetentionDays
from aws_cdk.aws_sns import ITopic
from constructs import Construct

from holdover.model import wiring
from holdover.model.config import Config
from holdover_blueprint import lambdas
from holdover_blueprint.names import STACK_TAG
from holdover_cdk.alarms import Alarms
from holdover_cdk.asset.code import lambda_code
from holdover_cdk.cluster_access import ClusterAccess
from holdover_cdk.dashboard import add_dashboard
from holdover_cdk.destination import hold_to_config
from holdover_cdk.encryption import adopt_key
from holdover_cdk.function import Function, Settings
from holdover_cdk.messaging import Messaging
from holdover_cdk.permissions.grant import Grant
from holdover_cdk.permissions.roles import Permissions
from holdover_cdk.placement import Placement
from holdover_cdk.triggers import Triggers
from holdover_yaml.config import load_config

_MARKER = "HoldoverIsInThisStack"


class Holdover(Construct):
    """All that Holdover needs in one account and Region. docs/deploying.md has the options.

    `config` is the path of a `holdover.yaml`, or its content. A bad file raises FileError.
    `code` is for `holdover package`, which writes the functions' zip itself.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config | Path | str,
        architecture: Architecture = Architecture.ARM_64,
        topic: ITopic | None = None,
        vpc: ec2.IVpc | None = None,
        vpc_subnets: ec2.SubnetSelection | None = None,
        security_groups: Sequence[ec2.ISecurityGroup] = (),
        encryption_key: IKey | None = None,
        permissions_boundary: IManagedPolicy | None = None,
        log_retention: RetentionDays = RetentionDays.THREE_MONTHS,
        dashboard: bool = False,
        code: Code | None = None,
    ) -> None:
        super().__init__(scope, id)
        self.config = config if isinstance(config, Config) else load_config(Path(config))
        self._claim_stack()
        hold_to_config(self, self.config)
        self.version = version("holdover")
        placement = self._placement(vpc, vpc_subnets, security_groups)
        self.connections = placement.connections if placement else None
        key = adopt_key(self, encryption_key) if encryption_key else None
        self.table = self._table(key)
        self.messaging = Messaging(self, "Messaging", topic=topic, key=key)
        self.functions = self._functions(
            Settings(
                code=code or lambda_code(self, self.config, architecture),
                architecture=architecture,
                clusters=len(self.config.clusters),
                messaging=self.messaging,
                network=placement.network if placement else self.config.network,
                key=key,
                permissions_boundary=permissions_boundary,
                log_retention=log_retention,
            )
        )
        handlers = {spec: self.functions[spec.name].handler for spec in lambdas.FUNCTIONS}
        triggers = Triggers(
            self,
            "Triggers",
            react=handlers[lambdas.REACT],
            sweep=handlers[lambdas.SWEEP],
            dead_letters=self.messaging.dead_letters,
        )
        ClusterAccess(
            self,
            "Access",
            clusters=self.config.clusters,
            roles={
                spec.name: self.functions[spec.name].role
                for spec in lambdas.FUNCTIONS
                if spec.reaches_clusters
            },
        )
        if placement:
            triggers.node.add_dependency(placement.routes)
        self.alarms = Alarms(
            self,
            "Alarms",
            functions=handlers,
            dead_letters=self.messaging.dead_letters,
            topic=self.messaging.topic,
            notify_queue=self.messaging.queues[lambdas.NOTIFY.name],
        ).by_name
        self.dashboard = add_dashboard(self, self.alarms.values()) if dashboard else None

    def _claim_stack(self) -> None:
        stack = Stack.of(self)
        if stack.node.try_find_child(_MARKER):
            raise ValueError(
                "commands and metrics know a Holdover by its stack's name, so each needs a stack "
                "of its own"
            )
        Construct(stack, _MARKER)

    def _placement(
        self,
        vpc: ec2.IVpc | None,
        subnets: ec2.SubnetSelection | None,
        security_groups: Sequence[ec2.ISecurityGroup],
    ) -> Placement | None:
        if vpc is None:
            if subnets or security_groups:
                raise ValueError("`vpc_subnets` and `security_groups` need `vpc`")
            return None
        if self.config.network:
            raise ValueError("give either `vpc` or the config's `network`, not both")
        return Placement(self, "Network", vpc=vpc, subnets=subnets, security_groups=security_groups)

    def _table(self, key: IKey | None) -> dynamodb.Table:
        table = dynamodb.Table(
            self,
            "Table",
            partition_key=dynamodb.Attribute(name="pk", type=dynamodb.AttributeType.STRING),
            sort_key=dynamodb.Attribute(name="sk", type=dynamodb.AttributeType.STRING),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute="expires",
            encryption_key=key,
            # It holds the only record of how each group was before Holdover changed it.
            # Only a first deployment that fails takes it away again.
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
        )
        Tags.of(table).add(STACK_TAG, Stack.of(self).stack_name)
        return table

    def _functions(self, settings: Settings) -> dict[str, Function]:
        permissions = Permissions(Stack.of(self), self.config, self.table, self.messaging)
        environment = self._environment()

        def function(spec: lambdas.Function, told: wiring.Environment, *more: Grant) -> Function:
            grants = [*permissions.of(spec), *more]
            return Function(self, spec, settings=settings, environment=told, grants=grants)

        others = {
            spec: function(spec, environment)
            for spec in lambdas.FUNCTIONS
            if spec is not lambdas.SWEEP
        }
        # An earlier release's worker would dead-letter a new kind of message about an interruption.
        others[lambdas.REACT].update_after(others[lambdas.DRAIN])
        pinged = [
            one.handler
            for spec, one in others.items()
            if settings.network and spec.reaches_clusters
        ]
        sweep = function(
            lambdas.SWEEP,
            replace(environment, functions_to_ping=" ".join(one.function_name for one in pinged)),
            Grant(["lambda:InvokeFunction"], [one.function_arn for one in pinged]),
        )
        return {spec.name: others.get(spec, sweep) for spec in lambdas.FUNCTIONS}

    def _environment(self) -> wiring.Environment:
        queues = self.messaging.queues
        return wiring.Environment(
            table=self.table.table_name,
            topic_arn=self.messaging.topic.topic_arn,
            drain_queue_url=queues[lambdas.DRAIN.name].queue_url,
            handover_queue_url=queues[lambdas.HANDOVER.name].queue_url,
            notify_queue_url=queues[lambdas.NOTIFY.name].queue_url,
            dead_letter_queue_url=self.messaging.dead_letters.queue_url,
            stack=Stack.of(self).stack_name,
            version=self.version,
        )
