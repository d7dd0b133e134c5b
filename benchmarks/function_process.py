"""One function's process. It loads nothing of the sandbox, so all that it uses is Holdover's."""

import re
import sys
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from queue import LifoQueue
from threading import Lock
from traceback import format_exception
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from boto3 import Session

from benchmarks.use import Use
from holdover.adapters.kube.api import Api
from holdover.adapters.services import Services
from holdover.adapters.store import ConflictError
from holdover.model import wiring
from holdover.model.clock import SystemClock
from holdover.model.config import Config
from holdover.model.pauses import Pauses
from holdover_blueprint import lambdas


@dataclass
class _Counts:
    """Lists, since threads can append to one without a lock."""

    aws: list[str]
    kubernetes: list[str]
    records: list[int]


class _Function:
    """A few execution environments. As on Lambda, each has its own clients and one invocation."""

    def __init__(
        self, spec: lambdas.Function, config: Config, environment: wiring.Environment, at_once: int
    ) -> None:
        self._spec, self._handle = spec, import_module(spec.module).handle
        self._counts, self._counted_seconds = _Counts([], [], []), time.process_time()
        session = Session()
        session.events.register("before-parameter-build", self._count_call)
        session.events.register("after-call.dynamodb", self._count_records)
        self._idle = LifoQueue[Services]()
        for _ in range(at_once):
            clock = SystemClock()
            self._idle.put(
                Services(config=config, environment=environment, clock=clock, session=session)
            )
        send = Api.send

        def counted(api: Api, method: str, *rest: Any, **named: Any) -> bytes:
            self._counts.kubernetes.append(method)
            return send(api, method, *rest, **named)

        patch.object(Api, "send", counted).start()

    def warm_up(self) -> None:
        """Leaves each environment with its clients made and its connections open.

        botocore works out an endpoint for each kind of call, so each of `react`'s is made once.
        """
        for services in self._idle.queue:
            services.check_pause()
            services.store.peek([(Pauses, Pauses.ID)])
            with suppress(ConflictError):  # there is no such revision, so nothing is stored
                services.store.put(Pauses(revision=1))
            services.clients.sqs.get_queue_attributes(QueueUrl=services.environment.drain_queue_url)
            if self._spec.reaches_clusters:
                services.clusters.connect(services.config.clusters[0].name).node("none")

    def invoke(self, event: dict[str, Any]) -> object:
        ends, services = time.monotonic() + self._spec.timeout.total_seconds(), self._idle.get()
        context = SimpleNamespace(
            get_remaining_time_in_millis=lambda: (ends - time.monotonic()) * 1000
        )
        try:
            return self._handle(event, context, services)
        finally:
            self._idle.put(services)

    def take_use(self) -> Use:
        counts, self._counts = self._counts, _Counts([], [], [])
        before, self._counted_seconds = self._counted_seconds, time.process_time()
        # Not `ru_maxrss`, which would count the parent's memory from before the exec.
        (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
        return Use(
            processor_seconds=self._counted_seconds - before,
            megabytes=int(peak) / 1024,
            aws=Counter(counts.aws),
            kubernetes=Counter(counts.kubernetes),
            records_read=sum(counts.records),
        )

    def _count_call(self, model: Any, **_: object) -> None:
        self._counts.aws.append(model.name)

    def _count_records(self, parsed: dict[str, Any], **_: object) -> None:
        batches = parsed.get("Responses", {}).values()
        read = parsed.get("ScannedCount", 0) + ("Item" in parsed) + sum(map(len, batches))
        self._counts.records.append(read)


def _serve(parent: Connection) -> None:
    """Each request is a number, a method's name and its arguments."""
    spec, config, environment, at_once = parent.recv()
    function, lock = _Function(spec, config, environment, at_once), Lock()

    def reply(number: int, done: Future[object]) -> None:
        error = done.exception()
        failure = "".join(format_exception(error)) if error else None
        with lock:
            parent.send((number, failure, None if error else done.result()))

    with ThreadPoolExecutor(at_once) as invocations, ThreadPoolExecutor(1) as others:
        while True:
            number, method, arguments = parent.recv()
            threads = invocations if method == "invoke" else others
            done = threads.submit(getattr(function, method), *arguments)
            done.add_done_callback(partial(reply, number))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
