"""Ties a notice to its stack and its incident, and says whether it pages."""

import shlex
from hashlib import sha256

from holdover.model.config import Config
from holdover.model.notices import Notice
from holdover.model.replace import replace

_LONGEST_KEY = 255  # PagerDuty's
# By kind. For any other it is `status`.
_FIRST_COMMANDS = {
    "block-uncovered": "coverage",
    "readiness": "coverage",
    "drain-failing": "doctor",
    "step-refused": "doctor",
    "launch-misconfigured": "doctor",
    "alarm": "doctor",
}


def stamped(notice: Notice, *, account: str, region: str, stack: str) -> Notice:
    notice = replace(notice, account=account, region=region, stack=stack)
    is_critical = notice.severity == "critical"
    ended = notice.ends[0] if notice.ends and not is_critical else None
    # A loss cannot end, so it is an incident by itself. A repeat has the same id.
    trouble = notice.trouble or ended or f"{notice.kind}/{notice.id}"
    words = "holdover", _FIRST_COMMANDS.get(notice.kind, "status"), "--region", region
    command = shlex.join((*words, "--stack", stack)) if is_critical else ""
    return replace(notice, incident=key_of(notice, trouble), next_command=command)


def key_of(notice: Notice, trouble: str) -> str:
    """No two stacks have the same, so they may share a PagerDuty service."""
    key = "/".join((notice.account, notice.region, notice.stack, trouble))
    if len(key.encode()) <= _LONGEST_KEY:
        return key
    return f"{notice.account}/{notice.region}/{sha256(key.encode()).hexdigest()}"


def pages(notice: Notice, deployed: Config) -> bool:
    """By the deployed config: what is observed only for a pause is still somebody's to save."""
    is_meant_to_observe = notice.mode == "observe" and deployed.observes(notice.group)
    return notice.severity == "critical" and not (is_meant_to_observe or deployed.only_observes)
