"""What the real handover worker needs around it, in memory: a table, an outbox and a lease."""

from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from holdover.model.handovers import Handover
from holdover.model.migrations import decoded
from holdover.model.records import Claims
from holdover.model.usage import FallbackDay
from holdover.workflows.handover.worker import Worker


class Desk:
    """Stands in for `Services`, and for its store, for one `World`."""

    def __init__(self, world):
        self._world, self._claims, self._is_cut_short = world, None, False
        self.store = self
        self.clock = SimpleNamespace(now=lambda: world.now)
        self.config = SimpleNamespace(observes=lambda group: world.paused)
        self.outbox = SimpleNamespace(deliver=lambda notices: world.notices.extend(notices))

    def work(self):
        """One turn of the worker. Returns when it wants the next."""
        world, turn = self._world, SimpleNamespace(keep=lambda: None, took_over=self._is_cut_short)
        access = SimpleNamespace(
            observe=lambda record, claims: world.observe(),
            apply=lambda step, seen: world.take(step),
        )
        self._is_cut_short = True
        wake_at = Worker(self, replace(world.record, config=world.config), turn, access).run()
        self._is_cut_short = False
        return wake_at

    def check_pause(self):
        pass

    def get(self, kind, record_id):
        return self._claims

    def put(self, record, *others):
        self._world.record = decoded(msgspec.json.encode(record), Handover)
        for claims in (one for one in others if isinstance(one, Claims)):
            self._claims, self._world.claim = claims, claims.by_group.get(record.group)
        self._world.days += [one for one in others if isinstance(one, FallbackDay)]
        return self._world.record
