"""Takes services away from the functions for a span of virtual time.

A call that hangs costs its whole timeout on the virtual clock, and next to nothing in wall time.
"""

import json
from contextlib import closing
from datetime import timedelta
from io import BytesIO

import urllib3
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ReadTimeoutError
from botocore.retries.standard import ExponentialBackoff

from holdover_sandbox.errors import SandboxError
from tests.faults.relay import Relay

_EC2_ERROR = "<Response><Errors><Error><Code>{}</Code></Error></Errors></Response>"
_QUERY_ERROR = "<ErrorResponse><Error><Code>{}</Code></Error></ErrorResponse>"
_REPLIES = {
    "ec2": (503, _EC2_ERROR.format("RequestLimitExceeded")),
    "auto-scaling": (400, _QUERY_ERROR.format("Throttling")),
    "eks": (429, json.dumps({"__type": "TooManyRequestsException"})),
    "dynamodb": (500, json.dumps({"__type": "InternalServerError"})),
    "sqs": (500, json.dumps({"__type": "InternalError"})),
    "sns": (500, _QUERY_ERROR.format("InternalError")),
}


class Outages:
    """Declare them before the functions first run. Times are seconds from when this was made."""

    def __init__(self, session, clock, monkeypatch, exits):
        self._session, self._clock, self._start = session, clock, clock.now()
        self._monkeypatch, self._exits = monkeypatch, exits
        self.failed_calls = 0
        monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 1e-6)

    def of_aws(self, calls, start, end, *, hung=False):
        """`calls` is a service, such as `ec2`, or one of its calls: `ec2.CreateLaunchTemplate`."""
        status, body = _REPLIES[calls.partition(".")[0]]

        def answer(request, **_):
            if not self._is_between(start, end):
                return None
            self.failed_calls += 1
            if hung:
                self._spend(request.context["client_config"].read_timeout)
                raise ReadTimeoutError(endpoint_url=request.url)
            raw = urllib3.HTTPResponse(BytesIO(body.encode()), preload_content=False)
            return AWSResponse(request.url, status, {}, raw)

        self._session.events.register(f"before-send.{calls}", answer)

    def of_api_server(self, url, start, end, how):
        """Returns the URL to use in its place. `how` is `refused` or `hung`."""
        relay = self._exits.enter_context(closing(Relay(url)))
        make_request = urllib3.HTTPConnectionPool._make_request

        def request(pool, connection, *arguments, timeout, **options):
            if pool.port == relay.port:
                relay.become(how if self._is_between(start, end) else "up")
                self.failed_calls += relay.state != "up"
                if relay.state == "hung":
                    is_open = not connection.is_closed
                    self._spend(timeout.read_timeout if is_open else timeout.connect_timeout)
                    timeout = urllib3.Timeout(0.01)
            return make_request(pool, connection, *arguments, timeout=timeout, **options)

        self._monkeypatch.setattr(urllib3.HTTPConnectionPool, "_make_request", request)
        return relay.url

    def _is_between(self, start, end):
        return start <= (self._clock.now() - self._start).total_seconds() < end

    def _spend(self, seconds):
        try:
            self._clock.sleep(timedelta(seconds=seconds))
        except SandboxError:  # a thread of the invocation's pool: all else waits with it
            self._clock.advance_to(self._clock.now() + timedelta(seconds=seconds))
