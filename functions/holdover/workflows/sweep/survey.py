"""Compares AWS and the clusters with what is stored, and wakes the workers that have news."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.services import Services
from holdover.adapters.store import ConflictError
from holdover.adapters.telemetry import logger, measure
from holdover.decisions import block_use
from holdover.model.config import Config
from holdover.model.usage import BlockUse
from holdover.model.wiring import SWEEP_TIMEOUT
from holdover.workflows import pausing
from holdover.workflows.sweep.cluster_survey import ClusterSurvey, Shared

T = TypeVar("T")

SECONDS = SWEEP_TIMEOUT.total_seconds() * 2 / 3  # the rest is for recovery and upkeep


def survey(services: Services) -> dict[str, list[str]]:
    """Returns, for each cluster whose nodes were read, those that EC2 does not describe.

    A cluster's unforeseen error is raised only when the others are done.
    """
    until = time.monotonic() + SECONDS
    services.check_pause()
    try:
        pausing.look_after(services)
    except (ConflictError, *AWS_ERRORS):
        logger.exception("The pauses are left to the next survey")
    try:
        shared = Shared(services, until)
    except AWS_ERRORS:
        logger.exception("Cannot begin the survey")
        measure("FailedListings", 1)
        return {}
    config = services.config
    surveys = {one.name: ClusterSurvey(services, shared, one.name) for one in config.clusters}
    ended = for_each_cluster(config, lambda name: surveys[name].run(), until - time.monotonic())
    for name in surveys.keys() - ended.keys():
        logger.warning("A cluster's survey ran out of time", cluster=name)
    unreachable = [name for name, one in surveys.items() if one.unreachable or name not in ended]
    measure("UnreachableClusters", len(unreachable))
    if failures := sum(one.failures for one in surveys.values()):
        measure("FailedListings", failures)
    _note_block_use(services, shared)
    for future in ended.values():
        future.result()
    return {name: one.undescribed for name, one in surveys.items() if one.undescribed is not None}


def _note_block_use(services: Services, shared: Shared) -> None:
    """Bookkeeping, whose failure must not hold up a recovery."""
    blocks = (one for one in shared.reservations.values() if one.kind == "block")
    active = {one.id: one for one in blocks if one.state == "active"}
    try:
        stored = services.store.get_many(BlockUse, active)
        for block in active.values():
            if use := block_use.after_reading(stored.get(block.id), block, shared.now):
                with suppress(ConflictError):  # another survey has just written it
                    services.store.put(use)
    except AWS_ERRORS:  # each of the others might wait out the same timeout
        logger.exception("The blocks' use is left to the next survey")


def for_each_cluster(
    config: Config, work: Callable[[str], T], seconds: float
) -> dict[str, Future[T]]:
    """Works on every listed cluster at once, so that none waits for another.

    Returns those that ended in time, well or badly. The others' threads are left to end by
    themselves. The limit is in wall time, as a socket's is.
    """
    threads = ThreadPoolExecutor(len(config.clusters))
    futures = {cluster.name: threads.submit(work, cluster.name) for cluster in config.clusters}
    ended = wait(futures.values(), seconds).done
    threads.shutdown(wait=False)
    return {name: future for name, future in futures.items() if future in ended}
