"""Posts a notice to Slack."""

from datetime import timedelta
from typing import get_args

from holdover.adapters import slack
from holdover.adapters.services import Services
from holdover.decisions.notices.formats import slack_message
from holdover.model.config import Config, Severity
from holdover.model.notices import Notice

_SLACKS_PACE = timedelta(seconds=1)


def send(services: Services, url: str, notice: Notice) -> None:
    slack.post(url, slack_message(notice, notice.region))
    services.clock.sleep(_SLACKS_PACE)


def secret_for(config: Config, notice: Notice) -> str | None:
    """A channel that hears only of critical trouble hears of its end too."""
    own, ranks = config.timings(notice.group).notify, get_args(Severity)
    least = own.least_severity or config.notify.least_severity
    if ranks.index(notice.severity) < ranks.index(least) and not notice.ends:
        return None
    return own.slack_webhook_secret or config.notify.slack_webhook_secret
