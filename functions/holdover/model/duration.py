"""Durations as people write them: `90s`, `10m`, `1h30m`."""

import re
from datetime import timedelta

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_TERM = r"(\d+(?:\.\d+)?)([dhms])"
PATTERN = f"^(?:{_TERM} ?)+$"
LONGEST = timedelta(days=100_000)  # several of these, before or after today, are still a date


def parse_duration(text: str) -> timedelta:
    if not re.fullmatch(PATTERN, text):
        raise ValueError(f"{text[:40]!r} is not a duration; write it like 90s, 10m or 2h")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_TERM, text))
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"a duration is at most {format_duration(LONGEST)}")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    left = max(round(duration.total_seconds()), 0)
    terms = []
    for unit, size in _SECONDS.items():
        number, left = divmod(left, size)
        if number:
            terms.append(f"{number}{unit}")
    return "".join(terms) or "0s"
