"""What can go wrong with a POST to Slack or PagerDuty. No error here carries a URL or a key."""

import urllib3

_RETRY_SECONDS = 30
_LONGEST_RETRY_SECONDS = 3600


class BusyError(Exception):
    """The service is throttling or down, and the message should be sent again later."""

    def __init__(self, problem: str, retry_after: int = _RETRY_SECONDS) -> None:
        super().__init__(problem)
        self.retry_after = min(max(retry_after, 1), _LONGEST_RETRY_SECONDS)


class RefusedError(Exception):
    """The service refused the message, and sending it again would not help."""


def post(service: str, url: str, payload: object) -> urllib3.BaseHTTPResponse:
    """Any reply but a 429 or a 5xx."""
    try:
        reply = urllib3.request("POST", url, json=payload, timeout=5, retries=False)
    except urllib3.exceptions.LocationValueError:
        raise RefusedError("the secret must hold the webhook's URL and nothing else") from None
    except urllib3.exceptions.HTTPError as error:
        raise BusyError(f"{service} did not answer: {type(error).__name__}") from None
    if reply.status == 429:
        wait = reply.headers.get("Retry-After", "")
        raise BusyError(f"{service} answered 429", int(wait) if wait.isdigit() else _RETRY_SECONDS)
    if reply.status >= 500:
        raise BusyError(f"{service} answered {reply.status}")
    return reply
