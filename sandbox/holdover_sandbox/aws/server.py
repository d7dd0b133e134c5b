"""The loopback endpoint. The model answers for capacity, and moto for every other service.

boto3 clients in this process get their answers without the socket, which halves a call's cost.
"""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from typing import Any
from unittest.mock import patch
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.httpsession import URLLib3Session
from moto.core.base_backend import BackendDict
from moto.core.model_instances import reset_model_data
from moto.core.request import Request as MotoRequest
from moto.core.request import normalize_request
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.sqs import models as sqs
from urllib3 import HTTPResponse
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from holdover_sandbox.aws.api.unreliability import Unreliability
from holdover_sandbox.aws.api.wire import services
from holdover_sandbox.aws.busiest_services import Reply, answer, busiest_service
from holdover_sandbox.aws.model.cloud import Cloud
from holdover_sandbox.aws.moto_shortcuts import moto_shortcuts

_SIGNING_NAME = re.compile(r"/([^/]+)/aws4_request")
_SHUTDOWN_POLL_SECONDS = 0.02


def _handler(cloud: Cloud) -> type[WSGIRequestHandler]:
    class Handler(WSGIRequestHandler):
        """Logs nothing. For the busiest services it keeps the connection open, as AWS does."""

        wbufsize = -1  # so that a reply's headers and body go in one write
        disable_nagle_algorithm = True

        def handle_expect_100(self) -> bool:
            super().handle_expect_100()
            self.wfile.flush()  # the client sends no body until it has this
            return True

        def do_POST(self) -> None:  # noqa: N802 - the name that http.server calls
            if (service := busiest_service(self.headers.get("Authorization", ""))) is None:
                self.run_wsgi()
                return
            body = self.rfile.read(int(self.headers["Content-Length"]))

            def request() -> MotoRequest:
                return MotoRequest(self.make_environ() | {"wsgi.input": BytesIO(body)})

            with cloud.lock:
                reply = answer(service, self.headers.get("X-Amz-Target", ""), body, request)
            self.send_response_only(reply.status)
            for name, value in (reply.headers | {"content-length": str(len(reply.body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            pass

    return Handler


@contextmanager
def serve(cloud: Cloud, layer: Unreliability) -> Iterator[str]:
    """Serve the account, with nothing left in moto from before, and yield the endpoint's URL."""
    BackendDict.reset()
    reset_model_data()
    application = _application(cloud, layer)
    server = make_server(
        "127.0.0.1", 0, application, threaded=True, request_handler=_handler(cloud)
    )
    endpoint = f"http://127.0.0.1:{server.port}"
    thread = threading.Thread(
        target=server.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True
    )
    with (
        _sqs_on_the_clock(cloud),
        _without_the_socket(cloud, endpoint, application),
        moto_shortcuts(),
    ):
        thread.start()
        try:
            yield endpoint
        finally:
            server.shutdown()
            thread.join()


def _application(cloud: Cloud, layer: Unreliability) -> WSGIApplication:
    modelled = services(cloud, layer)
    moto = DomainDispatcherApplication(create_backend_app)
    # Uncached, this lists moto's folder on every request.
    moto.get_backend_for_host = cache(moto.get_backend_for_host)  # type: ignore[method-assign]

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        signed_for = _SIGNING_NAME.search(environ.get("HTTP_AUTHORIZATION", ""))
        service = modelled.get(signed_for[1]) if signed_for else None
        # moto has no locks of its own, so this one also makes its conditional writes atomic.
        with cloud.lock:
            responder: WSGIApplication = service(Request(environ)) if service else moto
            return responder(environ, start_response)

    return application


@contextmanager
def _without_the_socket(
    cloud: Cloud, endpoint: str, application: WSGIApplication
) -> Iterator[None]:
    send = URLLib3Session.send

    def reply_to(prepared: Any) -> Reply:
        if service := busiest_service(prepared.headers.get("Authorization", b"").decode()):
            target = prepared.headers["X-Amz-Target"].decode()
            with cloud.lock:
                return answer(service, target, prepared.body, partial(normalize_request, prepared))
        reply = Response.from_app(application, normalize_request(prepared).environ)
        lowered = {name.lower(): value for name, value in reply.headers.items()}
        return Reply(reply.status_code, lowered, reply.get_data())

    def send_here(session: URLLib3Session, prepared: AWSPreparedRequest) -> Any:
        if not prepared.url.startswith(f"{endpoint}/"):
            return send(session, prepared)
        reply: Any = reply_to(prepared)
        raw = HTTPResponse(BytesIO(reply.body), preload_content=False)
        return AWSResponse(prepared.url, reply.status, reply.headers, raw)

    with patch.object(URLLib3Session, "send", send_here):
        yield


@contextmanager
def _sqs_on_the_clock(cloud: Cloud) -> Iterator[None]:
    receive = sqs.SQSBackend.receive_message

    def receive_at_once(
        backend: sqs.SQSBackend, queue: str, count: int, _wait: int, *rest: Any, **named: Any
    ) -> list[sqs.Message]:
        # A long poll would hold the lock while it waited for a clock that may never move.
        return receive(backend, queue, count, 0, *rest, **named)

    with (
        patch.object(sqs, "unix_time", lambda: cloud.agenda.now().timestamp()),
        patch.object(sqs, "unix_time_millis", lambda: cloud.agenda.now().timestamp() * 1000),
        patch.object(sqs.SQSBackend, "receive_message", receive_at_once),
    ):
        yield
