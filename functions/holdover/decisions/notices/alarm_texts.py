"""A CloudWatch alarm's change of state, as a notice."""

from datetime import datetime

from msgspec import Struct

from holdover.decisions.notices.wording import listing
from holdover.model.config import Config
from holdover.model.notices import Notice

# These repeat a notice, and clear by themselves whether or not the trouble is over.
_ECHOES = ("LadderExhausted", "PodsKilled")


class _State(Struct):
    value: str
    timestamp: datetime
    reason: str = ""


class _Configuration(Struct):
    description: str | None = None


class AlarmChange(Struct, rename="camel"):
    """The `detail` of EventBridge's event."""

    alarm_name: str
    state: _State
    previous_state: _State
    configuration: _Configuration | None = None


def notice_of(change: AlarmChange, config: Config, stack: str) -> Notice | None:
    """None unless it has gone off or cleared. A new alarm's first OK is neither."""
    name, is_on = change.alarm_name.removeprefix(f"{stack}-"), change.state.value == "ALARM"
    if is_on == (change.previous_state.value == "ALARM"):
        return None
    about = change.configuration.description if change.configuration else None
    if not is_on:
        about = "It clears by itself, so the trouble may go on." if name in _ECHOES else None
    return Notice(
        at=change.state.timestamp,
        kind="alarm" if is_on else "alarm-cleared",
        severity="warning" if name in _ECHOES else "critical" if is_on else "info",
        title=f"{change.alarm_name} {'has gone off' if is_on else 'has cleared'}",
        lines=tuple(filter(None, (about, change.state.reason))),
        cluster=listing(one.name for one in config.clusters),
        trouble=f"alarm/{name}",
        ends=() if is_on or name in _ECHOES else (f"alarm/{name}",),
    )
