"""A notice for email, Slack, Amazon Q and PagerDuty, within the limits of each."""

import re
from html import escape
from typing import Any
from urllib.parse import quote

from holdover.decisions.notices.wording import moment
from holdover.model.keys import GroupKey
from holdover.model.notices import Notice

_ICONS = {"info": "\U0001f535", "warning": "\U0001f7e0", "critical": "\U0001f534"}
_SUBJECT_LIMIT = 99
_HEADER_LIMIT = 140  # of 150: Slack may count an icon as more than one
_SECTION_LIMIT = 3000
_SECTIONS = 40
_DETAILS_LIMIT = 20_000  # characters, so that an event stays far below 512 KB
_CONSOLES = {"cn-": "console.amazonaws.cn", "us-gov-": "console.amazonaws-us-gov.com"}
_MOST_RESERVATIONS = 3


def email_subject(notice: Notice) -> str:
    return _cut(re.sub(r"[^ -~]", "?", f"Holdover: {_title(notice)}"), _SUBJECT_LIMIT)


def email_body(notice: Notice, region: str) -> str:
    links = [f"{label}: {url}" for label, url in _console_links(notice, region).items()]
    return "\n".join((_title(notice), "", *_lines(notice), "", *links, _footer(notice)))


def amazon_q_message(notice: Notice, region: str) -> dict[str, Any]:
    """Its text is the chat client's markdown, so whatever could mention or link is defused."""
    body = _defused("\n".join((*_lines(notice), _footer(notice))))
    return {
        "version": "1.0",
        "source": "custom",
        "id": notice.id,
        "content": {
            "textType": "client-markdown",
            "title": _cut(_defused(_title(notice)), 250),
            "description": _cut(body, 8000),
            "nextSteps": [
                url for url in _console_links(notice, region).values() if len(url) <= 350
            ],
            "keywords": [notice.severity, notice.kind],
        },
        "metadata": {"eventType": notice.kind, "summary": _cut(_defused(_title(notice)), 250)},
    }


def _defused(text: str) -> str:
    return escape(text, quote=False).replace("@", "@\u200b")


def slack_message(notice: Notice, region: str) -> dict[str, Any]:
    """All `plain_text` but for its own links, so no name from a cluster can link or mention."""
    header = f"{_ICONS[notice.severity]} {_cut(_title(notice), _HEADER_LIMIT)}"
    sections = [""]
    for line in _lines(notice):
        text = _cut(line, _SECTION_LIMIT - 1) + "\n"
        if len(sections[-1]) + len(text) > _SECTION_LIMIT:
            sections.append("")
        sections[-1] += text
    links = [
        {"type": "mrkdwn", "text": f"<{escape(url)}|{label}>", "verbatim": True}
        for label, url in _console_links(notice, region).items()
    ]
    return {
        "text": escape(_cut(_title(notice), _HEADER_LIMIT), quote=False),
        "mrkdwn": False,
        "blocks": [
            {"type": "header", "text": _plain(header)},
            *({"type": "section", "text": _plain(text)} for text in sections[:_SECTIONS] if text),
            {"type": "context", "elements": [_plain(_footer(notice)), *links]},
        ],
    }


def pager_duty_trigger(notice: Notice) -> dict[str, Any]:
    """Of the Events API v2, without the two keys."""
    links = _console_links(notice, notice.region).items()
    return {
        "payload": {
            "summary": _cut(f"{_title(notice)} ({notice.account}, {notice.region})", 1024),
            "source": f"{notice.stack} in {notice.account}, {notice.region}",
            "severity": notice.severity,
            "timestamp": notice.at.isoformat(),
            "class": notice.kind,
            "custom_details": {
                "details": _cut("\n".join((*notice.lines, _footer(notice))), _DETAILS_LIMIT),
                "next": notice.next_command,
            },
        },
        "links": [{"href": url, "text": label} for label, url in links],
    }


def _lines(notice: Notice) -> tuple[str, ...]:
    return (*notice.lines, f"Next: {notice.next_command}") if notice.next_command else notice.lines


def _console_links(notice: Notice, region: str) -> dict[str, str]:
    """To the AWS console, by label. No label holds a name from a cluster."""
    host = next(
        (host for prefix, host in _CONSOLES.items() if region.startswith(prefix)),
        "console.aws.amazon.com",
    )
    ec2 = f"https://{host}/ec2/home?region={region}"
    links = {}
    if notice.group:
        kind, cluster, name = (quote(part, safe="") for part in GroupKey.parse(notice.group))
        if kind == "autoScalingGroup":
            links["Auto Scaling group"] = f"{ec2}#AutoScalingGroupDetails:id={name};view=activity"
        elif kind == "nodegroup":
            page = f"clusters/{cluster}/nodegroups/{name}"
            links["Node group"] = f"https://{host}/eks/home?region={region}#/{page}"
    named = re.findall(r"\bcr-[0-9a-f]{8,17}\b", " ".join((notice.title, *notice.lines)))
    for reservation in list(dict.fromkeys(named))[:_MOST_RESERVATIONS]:
        links[reservation] = f"{ec2}#CapacityReservationDetails:crId={reservation}"
    return links


def _plain(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": text.strip(), "emoji": False}


def _title(notice: Notice) -> str:
    return f"[observe] {notice.title}" if notice.mode == "observe" else notice.title


def _footer(notice: Notice) -> str:
    group = f", group {notice.group_name}" if notice.group else ""
    footer = f"Cluster {notice.cluster}{group}, {moment(notice.at)}"
    if not notice.incident:
        return footer
    return f"{footer}. Account {notice.account}, {notice.region}. Incident {notice.incident}"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
