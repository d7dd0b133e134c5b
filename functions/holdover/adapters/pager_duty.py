"""PagerDuty's Events API v2. The routing key is the credential, so no error here carries it."""

import re
from collections.abc import Mapping

from holdover.adapters import webhooks

_URL = "https://events.pagerduty.com/v2/enqueue"
_SECRET = re.compile(r"(\w{32})(?:\s+(https?://\S+))?", re.ASCII)


def destination(secret: str) -> tuple[str, str]:
    """The routing key and the URL. An account in the EU gives its own after the key."""
    if not (found := _SECRET.fullmatch(secret)):
        raise webhooks.RefusedError("the secret must hold a routing key of 32 characters")
    return found[1], found[2] or _URL


def trigger(secret: str, dedup_key: str, event: Mapping[str, object]) -> None:
    _send(secret, {**event, "event_action": "trigger", "dedup_key": dedup_key})


def resolve(secret: str, dedup_key: str) -> None:
    _send(secret, {"event_action": "resolve", "dedup_key": dedup_key})


def _send(secret: str, event: dict[str, object]) -> None:
    routing_key, url = destination(secret)
    reply = webhooks.post("PagerDuty", url, event | {"routing_key": routing_key})
    if reply.status != 202:  # its reasons may quote the key
        raise webhooks.RefusedError(f"PagerDuty answered {reply.status}")
