"""Whether a report would reach people."""

from holdover.adapters import pager_duty, slack
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.adapters.webhooks import BusyError, RefusedError
from holdover.decisions.notices.formats import pager_duty_trigger, slack_message
from holdover.model.notices import Notice
from holdover.model.probes import Finding

_SUBJECT = "messages"


def probe_messages(services: Services, *, send: bool) -> list[Finding]:
    """Posts directly, since a message that goes by the topic cannot bring an answer back."""
    config = services.deployed_config
    findings = [_webhook(services, secret, send) for secret in config.webhook_secrets()]
    if secret := config.notify.pager_duty_secret:
        findings.append(_pager_duty(services, secret, send))
    return findings


def publish_test(services: Services) -> list[Finding]:
    notice = _notice(services, "It came through the topic, as every report does.")
    services.outbox.deliver([services.store.put(notice)])
    if services.store.get(Notice, notice.id):
        fix = (
            "The function's log has SNS's answer. With your own topic, its policy and its key "
            "must let the functions' roles publish."
        )
        detail = "the test message is still in the outbox"
        return [Finding(_SUBJECT, "topic", "failed", detail, fix)]
    return [Finding(_SUBJECT, "topic", "ok", "SNS took a test message")]


def _webhook(services: Services, secret: str, send: bool) -> Finding:
    def failed(problem: object) -> Finding:
        fix = f"Store a live incoming webhook's URL, and nothing else, in the secret {secret}."
        return Finding(_SUBJECT, "Slack", "failed", f"{secret}: {problem}", fix)

    try:
        url = services.secrets.fresh(secret)
        if not url.startswith(("https://", "http://")):
            return failed("it does not hold a URL")
        if send:
            notice = _notice(services, f"It came straight to the webhook in the secret {secret}.")
            slack.post(url, slack_message(notice, notice.region))
    except (BusyError, RefusedError, *AWS_ERRORS) as error:
        return failed(error)
    outcome = "Slack took a test message" if send else "it holds a URL; --test-message tries it"
    return Finding(_SUBJECT, "Slack", "ok", f"{secret}: {outcome}")


def _pager_duty(services: Services, secret: str, send: bool) -> Finding:
    try:
        pager_duty.destination(value := services.secrets.fresh(secret))
        if send:
            notice = _notice(services, "It is resolved at once.")
            pager_duty.trigger(value, notice.incident, pager_duty_trigger(notice))
            pager_duty.resolve(value, notice.incident)
    except (BusyError, RefusedError, *AWS_ERRORS) as error:
        fix = f"Store the routing key of an Events API v2 integration in the secret {secret}."
        return Finding(_SUBJECT, "PagerDuty", "failed", f"{secret}: {error}", fix)
    outcome = "it holds a routing key; --test-message tries it"
    if send:
        outcome = "PagerDuty took a test incident and its end; see that the service shows it"
    return Finding(_SUBJECT, "PagerDuty", "ok", f"{secret}: {outcome}")


def _notice(services: Services, route: str) -> Notice:
    notice = Notice(
        at=services.clock.now(),
        kind="test",
        severity="info",
        title="A test message from holdover doctor",
        lines=(route, "Nothing has happened, and nobody need do anything."),
        cluster=services.config.clusters[0].name,
    )
    return services.outbox.stamped(notice)
