"""What a reservation's state and dates mean."""

from datetime import datetime, timedelta
from typing import Literal

from holdover.decisions.handover.strategies import strategy_for
from holdover.model.capacity import Reservation
from holdover.model.config import GroupConfig
from holdover.model.handovers import Memory
from holdover.model.replace import replace

Standing = Literal["active", "coming", "over", "unknown"]

EARLIEST_LAUNCH = timedelta(hours=2)  # before a deadline, unless the config says otherwise

# AWS does not say what `unavailable` means, so it is left with the states that nobody has seen.
_STANDINGS: dict[str, Standing] = {
    "active": "active",
    **dict.fromkeys(("scheduled", "pending", "payment-pending", "assessing", "delayed"), "coming"),
    **dict.fromkeys(
        ("expired", "cancelled", "cancelling", "failed", "payment-failed", "unsupported"), "over"
    ),
}


def standing(reservation: Reservation) -> Standing:
    return _STANDINGS.get(reservation.state, "unknown")


def termination_time(reservation: Reservation) -> datetime | None:
    """When EC2 starts to terminate a block's instances. Other reservations end without that."""
    if reservation.kind != "block" or reservation.end is None:
        return None
    return reservation.end - timedelta(minutes=60 if reservation.ultraserver else 30)


def deadline(reservation: Reservation, config: GroupConfig) -> datetime | None:
    """The first moment that anyone takes a block's nodes from a group of this kind."""
    termination = termination_time(reservation)
    if termination and reservation.end:
        return min(termination, reservation.end - strategy_for(config).scale_down_lead)
    return None


def with_lead(config: GroupConfig, lead: timedelta) -> GroupConfig:
    """The entry, launching early enough for a workload that must move `lead` before a deadline."""
    if config.sets_launch_time or config.sets_drain_time or lead <= config.drain_time:
        return config
    launch = min(lead + config.launch_time, EARLIEST_LAUNCH)
    return replace(config, launch_time=launch - config.drain_time)


def as_needed(config: GroupConfig, memory: Memory) -> GroupConfig:
    """The entry, with the `launchTime` that its workloads and its coverage call for."""
    config = with_lead(config, memory.lead)
    is_late = config.launch_time < memory.least_launch_time
    return replace(config, launch_time=memory.least_launch_time) if is_late else config


def extensions_close(block: Reservation) -> datetime | None:
    return block.end - timedelta(hours=1) if block.kind == "block" and block.end else None


def handover_time(reservation: Reservation, config: GroupConfig) -> datetime | None:
    """When a group starts to leave a block."""
    taken = deadline(reservation, config)
    return taken and taken - config.drain_time - config.launch_time


def is_ending(reservation: Reservation, config: GroupConfig, now: datetime) -> bool:
    start = handover_time(reservation, config)
    return start is not None and start <= now
