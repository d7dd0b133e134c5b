"""What the person on call has during a rehearsal: the notices, the commands and `cdk deploy`."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from threading import current_thread
from types import SimpleNamespace
from unittest.mock import patch

from holdover.workflows import pausing
from holdover_cli.restore.outcome import restore_group
from holdover_sandbox.deployment.stack import Stack
from holdover_sandbox.rehearsal import play

_PATIENCE = timedelta(minutes=10)  # for a command, which may have to wait for a lease


@dataclass(frozen=True)
class Notice:
    """A notice, as a subscriber of the topic gets it."""

    at: datetime
    kind: str
    severity: str
    group: str | None
    text: str


class Console:
    """An operator's terminal. Commands run beside the functions, so that they can race them."""

    def __init__(self):
        self.notices = []
        self.restores = []  # what `holdover restore` has answered
        self.paused_at = None
        self.failures = []
        self._stack, self._threads = None, set()

    @contextmanager
    def attached(self):
        """Connects the console to the rehearsal that is played meanwhile."""

        def new_stack(*arguments):
            self._stack = _Redeployable(self.notices, *arguments)
            return self._stack

        with patch.object(play, "Stack", new_stack):
            yield

    @property
    def config(self):
        return self._stack.config

    @property
    def is_calling(self):
        """Whether the code that runs now is a command's, and not a function's."""
        return current_thread() in self._threads

    def pause(self):
        def command():
            pausing.pause(self._stack.new_services(), "Upgrading the cluster")
            self.paused_at = self._stack.clock.now()

        self._run("holdover pause", command)

    def resume(self):
        def command():
            self.paused_at = None
            pausing.resume(self._stack.new_services())

        self._run("holdover resume", command)

    def restore(self, group, *, force=False):
        deployed = SimpleNamespace(services=self._stack.new_services, outputs={}, other_tables=list)

        def command():
            self.restores.append(restore_group(deployed, group, force=force))
            self._note(" / ".join(self.restores[-1].lines()))

        self._run(f"holdover restore {group}{' --force' * force}", command)

    def deploy(self, config, what):
        self._note(f"a deployment {what}")
        self._stack.deploy(config)

    def _note(self, text):
        self._stack.journal.write("Scenario", text)

    def _run(self, line, command):
        def work():
            self._threads.add(current_thread())
            try:
                command()
            except Exception as error:  # noqa: BLE001 - its thread has nobody else to tell
                self.failures.append(f"`{line}` fails: {error!r}")

        clock = self._stack.clock
        self._note(f"someone runs `{line}`")
        clock.spawn(work, clock.now() + _PATIENCE, partial(self.failures.append, f"`{line}` hangs"))


class _Redeployable(Stack):
    """A stack whose config can change. As in Lambda, a running invocation keeps the old one."""

    def __init__(self, heard, config, aws, session, clock, journal):
        super().__init__(config, aws, session, clock, journal)
        self._heard, self.config, self.clock, self.journal = heard, config, clock, journal

    def deploy(self, config):
        self.config, self.new_services = config, partial(self.new_services, config=config)

    def _cold_start(self, spec):
        start = partial(super()._cold_start, spec)
        config, handler = self.config, start()

        def handle(event, context):
            nonlocal config, handler
            if config is not self.config:
                config, handler = self.config, start()
            return handler(event, context)

        return handle

    def _read_notice(self, notice):
        super()._read_notice(notice)
        said = {name: one["Value"] for name, one in notice["MessageAttributes"].items()}
        body = json.loads(said["notice"])
        text = "\n".join([body["title"], *body["lines"]])
        self._heard.append(
            Notice(self.clock.now(), said["kind"], said["severity"], said.get("group"), text)
        )
