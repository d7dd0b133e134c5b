"""The entry point of `notify`, which the queue for the topic and the alarms invokes."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from holdover.adapters.services import Services
from holdover.handlers import batches, entry
from holdover.workflows.notify.dispatch import Envelope, notify


@entry.answers_direct_requests
def handle(event: entry.Event, context: LambdaContext, services: Services) -> object:
    # Pages go last, so that Slack does not wait for PagerDuty.
    records = sorted(event["Records"], key=lambda one: one["body"].startswith('{"page"'))
    return batches.process(
        services,
        {"Records": records},
        Envelope,
        lambda envelope, record: notify(services, envelope, record.receipt_handle),
        failures_expected=True,  # the 429s of both
    )


handler = entry.deployed(handle)
