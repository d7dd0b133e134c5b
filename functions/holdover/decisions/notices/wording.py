"""Numbers, times and lists, as they read in a message."""

import json
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime

_LINE_LIMIT = 1000


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def moment(when: datetime) -> str:
    utc = when.astimezone(UTC)
    return f"{utc:%Y-%m-%d %H:%M:%S} UTC" if utc.second else f"{utc:%Y-%m-%d %H:%M} UTC"


def listing(names: Iterable[str], most: int = 8) -> str:
    every = list(names)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def bullets(items: Iterable[str], most: int = 20) -> list[str]:
    every = list(dict.fromkeys(items))
    rest = [f"- and {len(every) - most} more"] if len(every) > most else []
    return [f"- {item[:_LINE_LIMIT]}" for item in every[:most]] + rest


def restore_command(group: str) -> str:
    return shlex.join(["holdover", "restore", *(["--"] if group.startswith("-") else []), group])


def resume_command(group: str | None) -> str:
    return shlex.join(["holdover", "resume", *([f"--group={group}"] if group else [])])


def kubectl_patch(kind: str, name: str, patch: object) -> str:
    """A list is a JSON patch, and anything else a merge patch."""
    style = "json" if isinstance(patch, list) else "merge"
    text = json.dumps(patch, separators=(",", ":"))
    return shlex.join(["kubectl", "patch", kind, name, f"--type={style}", "-p", text])
