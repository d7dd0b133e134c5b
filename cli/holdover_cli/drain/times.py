"""Reads `--deadline` and `--timeout`."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime

from holdover.decisions.drain.marks import timestamp
from holdover.decisions.signals.events import SPOT_NOTICE
from holdover.model.duration import PATTERN, parse_duration

_LONGEST = timedelta(days=30)
# As AWS Health and an instance's scheduled events give it. The library would read much more.
_RFC_1123 = r"(\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d(:\d\d)?( ?Z| GMT| UTC| [+-]\d{4})?"
_OTHER_ZONE = r":\d\d ?(?!UTC|GMT)([A-Z]{3,5})\s*$"
_EXAMPLES = (
    "2m, 2030-03-04T09:02:00Z or 'Mon, 4 Mar 2030 09:02:00 GMT', whose quotes are for the shell"
)
_SPOT_HINT = "A Spot event's own time is two minutes before its deadline. "


def read_timeout(text: str, now: datetime) -> datetime:
    return now + _duration("--timeout", text)


def read_deadline(text: str, now: datetime) -> datetime:
    """A duration from now, or a time as EC2's notices or AWS Health's give it."""
    if re.fullmatch(PATTERN, text):
        return now + _duration("--deadline", text)
    moment, given = _moment(text.strip()), f"--deadline: {text[:60]!r}"
    if moment is None and (zone := re.search(_OTHER_ZONE, text)):
        raise ValueError(f"{given} names the zone {zone[1]}; give UTC, or an offset such as -0800")
    if moment is None:
        raise ValueError(f"{given} is not a duration or a time; write it like {_EXAMPLES}")
    if moment.tzinfo is None:
        raise ValueError(f"{given} has no time zone; end it with Z for UTC, or with an offset")
    named, weekday = re.match(r"\s*(\w{3}),", text), format_datetime(moment)[:3]
    if named and named[1].title() != weekday:  # either may be the mistake
        raise ValueError(f"{given} has the wrong weekday or date, as that date is a {weekday}")
    # More likely a mistake than a node that has outlived it, and it would override every budget.
    if moment <= now:
        advice = f"{_SPOT_HINT if now - moment < SPOT_NOTICE else ''}To hurry, give 30s"
        raise ValueError(f"{given} has passed, as it is now {timestamp(now)}. {advice}")
    if moment > now + _LONGEST:
        raise ValueError(f"{given} is over {_LONGEST.days}d away, as it is now {timestamp(now)}")
    return moment.astimezone(UTC)


def _moment(text: str) -> datetime | None:
    """A zone's name other than UTC's is never read: CST is both China's and Chicago's."""
    with suppress(ValueError, OverflowError):
        if re.fullmatch(_RFC_1123, text):
            return parsedate_to_datetime(re.sub(" ?Z$", " GMT", text))
        if ":" in text:  # a date alone would be read as midnight
            return datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text.upper()))
    return None


def _duration(option: str, text: str) -> timedelta:
    try:
        duration = parse_duration(text)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{option}: {error}") from None
    if not timedelta(0) < duration <= _LONGEST:
        raise ValueError(f"{option} must be more than 0s and at most {_LONGEST.days}d")
    return duration
