"""Everything that a workflow may reach, built once and kept while the function is warm."""

import os
from functools import cache
from pathlib import Path

import msgspec
from boto3 import Session

from holdover.adapters.aws.clients import Clients
from holdover.adapters.aws.outbox import Outbox
from holdover.adapters.aws.queues import Queues
from holdover.adapters.aws.secrets import Secrets
from holdover.adapters.kube.clusters import Clusters
from holdover.adapters.store import Store, UnreadableError
from holdover.model.clock import Clock, SystemClock
from holdover.model.config import Config
from holdover.model.pauses import Pauses
from holdover.model.wiring import CONFIG_FILE, Environment


class Services:
    """The config, the clock and every adapter. During a pause, `config` is in observe mode."""

    def __init__(
        self, *, config: Config, environment: Environment, clock: Clock, session: Session
    ) -> None:
        self.config = self.deployed_config = config
        self.pauses = Pauses()  # as last read
        self.paused, self.paused_groups = False, frozenset[str]()
        self.environment = environment
        self.clock = clock
        self.clients = Clients(session)
        self.store = Store(self.clients, environment.table)
        self.secrets = Secrets(self.clients, clock)
        self.queues = Queues(self.clients, environment)
        self.outbox = Outbox(self.clients, self.store, environment, config.notify, clock)
        self.clusters = Clusters(config, self.clients, clock, self.store)

    def follow_pause(self, *, paused: bool, groups: frozenset[str] = frozenset()) -> None:
        self.paused, self.paused_groups, deployed = paused, groups, self.deployed_config
        self.config = deployed.only_observing() if paused else deployed.with_paused(groups)

    def follow_pauses(self, stored: Pauses | None) -> None:
        self.pauses = stored or Pauses()
        holding = self.pauses.in_force(self.clock.now())
        self.follow_pause(paused=bool(holding.everything), groups=frozenset(holding.groups))

    def pauses_in_force(self) -> Pauses:
        """Read afresh, and not followed."""
        return (self.store.get(Pauses, Pauses.ID) or Pauses()).in_force(self.clock.now())

    def check_pause(self) -> None:
        try:
            self.follow_pauses(self.store.get(Pauses, Pauses.ID))
        except UnreadableError:  # that it is there is all that counts
            self.pauses = Pauses()
            self.follow_pause(paused=True)


@cache
def deployed_services() -> Services:
    asset = Path(__file__).parents[2]
    return Services(
        config=msgspec.json.decode((asset / CONFIG_FILE).read_bytes(), type=Config),
        environment=Environment.read(os.environ),
        clock=SystemClock(),
        session=Session(),
    )
