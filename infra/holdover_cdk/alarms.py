"""CloudWatch alarms. They go straight to the topic, so they work when no function does.

Each change of state also goes to `notify`, by EventBridge, for Slack and PagerDuty.
"""

from collections.abc import Mapping

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_events as events
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_events_targets import SqsQueue
from aws_cdk.aws_lambda import IFunction
from aws_cdk.aws_sns import ITopic
from aws_cdk.aws_sqs import IQueue
from constructs import Construct

from holdover_blueprint import lambdas
from holdover_cdk.metrics import own_metric

_MINUTE, _FIVE_MINUTES = Duration.minutes(1), Duration.minutes(5)
# A group in mid-move takes about 30 invocations in five minutes, and a drain fewer.
_RUNAWAY_INVOCATIONS = 600

# By metric: the alarm's name and its description.
_LOST_ACCESS = {
    "UnreachableClusters": ("ClusterUnreachable", "A cluster's nodes cannot be listed."),
    "FailedListings": ("ListingFails", "Some listed groups cannot be read."),
    "ClustersLackingRights": ("RightsMissing", "A cluster denies something that Holdover needs."),
}


class Alarms(Construct):
    """All the alarms. `by_name` has the names of docs/alarms.md."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        functions: Mapping[lambdas.Function, IFunction],
        dead_letters: IQueue,
        topic: ITopic,
        notify_queue: IQueue,
    ) -> None:
        super().__init__(scope, id)
        self.by_name: dict[str, cloudwatch.Alarm] = {}
        self._action = SnsAction(topic)
        self._add(
            "DeadLetters",
            "An event, a message or a notice was given up on. Read the dead-letter queue.",
            dead_letters.metric_approximate_number_of_messages_visible(period=_MINUTE),
        )
        self._watch_functions(functions)
        self._add(
            "PodsKilled",
            "Pods were still on a node when its instance went. The report names them.",
            own_metric(self, "PodsKilled", _MINUTE),
        )
        self._add(
            "LadderExhausted",
            "No rung gave a group the nodes that it needs. Run `holdover status`.",
            own_metric(self, "LaddersExhausted", _MINUTE),
        )
        for metric, (name, description) in _LOST_ACCESS.items():
            # Four sweeps in five: one timeout is no alarm, and one late sweep does not hide it.
            series = own_metric(self, metric, _MINUTE, "Maximum")
            self._add(name, f"{description} Run `holdover doctor`.", series, times=4, out_of=5)
        events.Rule(
            self,
            "Changes",
            event_pattern=events.EventPattern(
                source=["aws.cloudwatch"],
                detail_type=["CloudWatch Alarm State Change"],
                detail={"alarmName": [self._full_name(name) for name in self.by_name]},
            ),
            targets=[SqsQueue(notify_queue, dead_letter_queue=dead_letters)],
        )

    def _full_name(self, name: str) -> str:
        return f"{Stack.of(self).stack_name}-{name}"

    def _watch_functions(self, functions: Mapping[lambdas.Function, IFunction]) -> None:
        self._add(
            "SweepSilent",
            "No sweep has finished for ten minutes, so deadlines can be missed. Read its log.",
            own_metric(self, "Sweeps", _FIVE_MINUTES),
            times=2,
            when_absent=True,
        )
        for spec, function in functions.items():
            self._add(
                f"{spec.name.title()}Errors",
                f"The {spec.name} function failed or timed out. Read its log.",
                function.metric_errors(period=_FIVE_MINUTES),
            )
            if spec.queues_itself:  # and so has Lambda's own loop detection turned off
                self._add(
                    f"{spec.name.title()}Runaway",
                    f"The {spec.name} function may be in a loop. Read its log.",
                    function.metric_invocations(period=_FIVE_MINUTES),
                    threshold=_RUNAWAY_INVOCATIONS,
                    times=6,
                )

    def _add(
        self,
        name: str,
        description: str,
        metric: cloudwatch.IMetric,
        *,
        threshold: int = 1,
        times: int = 1,
        out_of: int | None = None,
        when_absent: bool = False,
    ) -> None:
        operators, missing = cloudwatch.ComparisonOperator, cloudwatch.TreatMissingData
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=self._full_name(name),
            alarm_description=description,
            metric=metric,
            threshold=threshold,
            comparison_operator=operators.LESS_THAN_THRESHOLD
            if when_absent
            else operators.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
            datapoints_to_alarm=times,
            evaluation_periods=out_of or times,
            treat_missing_data=missing.BREACHING if when_absent else missing.NOT_BREACHING,
        )
        alarm.add_alarm_action(self._action)
        self.by_name[name] = alarm
