"""What people are told about a pause. `scope` is a group's key, or None for everything."""

from datetime import datetime

from holdover.decisions.notices.wording import listing, moment, resume_command
from holdover.model.config import Config
from holdover.model.keys import group_name
from holdover.model.notices import Notice
from holdover.model.pauses import Pause
from holdover.model.replace import replace


def paused(config: Config, scope: str | None, pause: Pause, now: datetime) -> Notice:
    lines = (
        pause.reason,
        "It goes on reporting, as in observe mode.",
        f"It ends by itself at {moment(pause.until)}." if pause.until else "",
        f"To undo: {resume_command(scope)}",
    )
    notice = _notice(config, scope, "paused", "Paused: nothing is drained or launched", lines, now)
    return replace(notice, severity="critical", trouble=_trouble(scope))


def reminder(config: Config, scope: str | None, pause: Pause, now: datetime) -> Notice:
    lines = (
        pause.reason,
        "Pods die with any node that EC2 takes.",
        f"To end it: {resume_command(scope)}",
    )
    title = f"Still paused, since {moment(pause.since)}"
    notice = _notice(config, scope, "pause-reminder", title, lines, now)
    return replace(notice, severity="warning", trouble=_trouble(scope))


def resumed(config: Config, scope: str | None, now: datetime, *, others_hold: bool) -> Notice:
    line = "Another pause still holds." if others_hold else "Holdover acts again."
    notice = _notice(config, scope, "resumed", "Resumed", (line,), now)
    return replace(notice, ends=(_trouble(scope),))


def _trouble(scope: str | None) -> str:
    return f"{scope}/pause" if scope else "pause"


def _notice(
    config: Config, scope: str | None, kind: str, title: str, lines: tuple[str, ...], now: datetime
) -> Notice:
    entry = config.group(scope)
    return Notice(
        at=now,
        kind=kind,
        severity="info",
        title=f"{group_name(scope)}: {title}" if scope else title,
        lines=tuple(filter(None, lines)),
        cluster=entry.cluster if entry else listing(one.name for one in config.clusters),
        group=scope,
        mode="observe" if scope and config.observes(scope) else "act",
    )
