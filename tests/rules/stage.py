"""Plays a scenario in which people step in, at times or on cues that a file cannot state."""

import io
import json
from dataclasses import dataclass
from datetime import timedelta
from unittest.mock import patch

from holdover_sandbox.aws.simulated import new_session
from holdover_sandbox.owners.owner import Owner
from holdover_sandbox.rehearsal import play
from holdover_sandbox.rehearsal.scenario import Scenario
from tests.rules.console import Console
from tests.rules.facts import group_of
from tests.rules.groups import read_groups
from tests.rules.wiretap import Wiretap


@dataclass
class _Cue:
    """An action, due some time after its condition first holds."""

    condition: object
    action: object
    delay: timedelta
    is_done: bool = False


class Stage:
    """A rehearsal with cues. After `play`, `before` and `after` are the groups at its two ends."""

    def __init__(self, scenario, plane):
        self._plane = plane
        self.scenario, self.console, self.wiretap = scenario, Console(), Wiretap()
        self.calls = []  # the functions' and commands' writes that succeeded, with their times
        self.around = self.session = None
        self.before = self.after = self.instances = self.nodes = self.score = self.failures = None
        self._cues, self.openings = [], []
        self.wiretap.after.append(self._keep_call)

    def when(self, condition, action, *, seconds_later=0):
        """Once. The play fails if that never comes."""
        self._cues.append(_Cue(condition, action, timedelta(seconds=seconds_later)))

    def at(self, seconds, action):
        self.when(lambda: True, action, seconds_later=seconds)

    def at_the_start(self, action):
        """Before any function has run."""
        self.openings.append(action)

    def extend_block(self, name, by):
        self.around.aws.cause.extend_block(self.around.reservation_ids[name], by)

    def groups(self):
        return read_groups(self.scenario, self.around)

    def launched(self, group=None, market=None, *, living=False):
        """The instances that were launched after the start."""
        return [
            one
            for one in self.instances or self.around.aws.instances()
            if one.launched_at > self.around.start and not (living and one.ended_at)
            if group in (None, group_of(one)) and market in (None, one.market)
        ]

    def notices(self, kind=None, group=None):
        return [
            one
            for one in self.console.notices
            if kind in (None, one.kind) and group in (None, one.group)
        ]

    def suspensions(self):
        """Each value that Holdover has written to a job's `suspend`, in order."""
        specs = [call.request.get("spec", {}) for _, call in self.calls if "/jobs/" in call.path]
        return [spec["suspend"] for spec in specs if "suspend" in spec]

    def claimed(self):
        """The table's claims, as text. Only a rival that is due just then would show them."""
        reply = self.around.aws.client("dynamodb").get_item(
            TableName="holdover", Key={"pk": {"S": "claims"}, "sk": {"S": "all"}}
        )
        return json.dumps(reply.get("Item"))

    def play(self, seed=None):
        owners, logs, timeline = [*self.scenario.owners(), (_Prompter, self)], io.StringIO(), []
        self.session = self.wiretap.listen_to_aws(new_session())
        try:
            with (
                patch.object(Scenario, "owners", lambda _: owners),
                patch.object(play, "new_session", lambda: self.session),
                self.console.attached(),
                self.wiretap.listening_to_kubernetes(),
            ):
                outcome = play.play(
                    self.scenario,
                    self._plane,
                    with_holdover=True,
                    listener=timeline.append,
                    logs=logs,
                    seed=seed,
                )
        finally:
            print(logs.getvalue()[-5_000:])  # pytest shows these when a test fails
            for entry in timeline:
                print(f"{entry.at:%X} {entry.actor}: {entry.text} {entry.detail or ''}")
        missed = [f"cue {n} never came" for n, cue in enumerate(self._cues, 1) if not cue.is_done]
        self.score = outcome.score
        self.failures = [*outcome.failures, *self.console.failures, *missed]
        return self

    def look(self):
        clock = self.around.clock
        for cue in self._cues:
            if cue.condition and cue.condition():
                cue.condition = None
                clock.call_at(clock.now() + cue.delay, lambda cue=cue: self._take(cue))

    def _take(self, cue):
        cue.is_done = True
        cue.action()

    def _keep_call(self, call):
        if call.changes_capacity or call.changes_cluster:
            self.calls.append((self.around.clock.now(), call))


class _Prompter(Owner):
    """To a rehearsal it is one more controller, which gives it a look after every turn."""

    def add_objects(self):
        stage = self.section
        stage.around = self.around
        stage.before = stage.groups()

    def happenings(self):
        return [(timedelta(0), action) for action in self.section.openings]

    def step(self, cluster):
        self.section.look()
        return False

    def figures(self):
        """It is asked once, at the end."""
        stage = self.section
        stage.after, stage.instances = stage.groups(), self.around.aws.instances()
        stage.nodes = self.around.plane.cluster.list("Node")
        return {}
