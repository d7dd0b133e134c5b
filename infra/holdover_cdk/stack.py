"""A stack that holds Holdover and nothing else."""

from pathlib import Path

from aws_cdk import BootstraplessSynthesizer, CfnOutput, CfnParameter, Environment, Stack
from aws_cdk.aws_lambda import Architecture, Code
from constructs import Construct

from holdover.model.config import Config
from holdover_cdk.construct import Holdover


class HoldoverStack(Stack):
    """The `Holdover` construct, with the outputs that the commands read."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config | Path | str,
        architecture: Architecture = Architecture.ARM_64,
        dashboard: bool = False,
        env: Environment | None = None,
        packaged: bool = False,
    ) -> None:
        """A `packaged` one needs no bootstrap: parameters say where the functions' zip is."""
        description = "Holdover: moves Kubernetes workloads off EC2 capacity before it ends"
        synthesizer = BootstraplessSynthesizer() if packaged else None
        super().__init__(scope, id, description=description, env=env, synthesizer=synthesizer)
        self.holdover = Holdover(
            self,
            "Holdover",
            config=config,
            architecture=architecture,
            dashboard=dashboard,
            code=self._given_code() if packaged else None,
        )

        messaging = self.holdover.messaging
        self._output(
            "TopicArn", messaging.topic.topic_arn, "Subscribe to this for reports and alarms"
        )
        self._output("Version", self.holdover.version, "The release of Holdover")
        self._output("TableName", self.holdover.table.table_name, "Outlives the stack")
        self._output(
            "DeadLetterQueueUrl", messaging.dead_letters.queue_url, "What could not be handled"
        )
        for name, function in self.holdover.functions.items():
            self._output(f"{name.title()}FunctionName", function.handler.function_name)
            self._output(f"{name.title()}LogGroupName", function.log_group.log_group_name)

    def _given_code(self) -> Code:
        bucket = CfnParameter(self, "AssetBucket", description="A bucket in the stack's Region")
        key = CfnParameter(self, "AssetKey", description="The key of functions.zip in it")
        return Code.from_cfn_parameters(bucket_name_param=bucket, object_key_param=key)

    def _output(self, name: str, value: str, description: str | None = None) -> None:
        CfnOutput(self, name, value=value, description=description)
