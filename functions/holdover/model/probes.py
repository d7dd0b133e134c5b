"""What `doctor` and the sweep ask of a function by invoking it, and what it answers."""

from typing import Literal

from msgspec import Struct

from holdover.model.wiring import REQUEST_KEY, Environment

Status = Literal["ok", "skipped", "warning", "failed"]


class Request(Struct, frozen=True, tag=True, tag_field=REQUEST_KEY):
    """The payload of a direct invocation."""


class Ping(Request, frozen=True):
    """Asks for nothing. It keeps an idle function's network interface from being taken away."""


class ProbeStack(Request, frozen=True):
    """Asks whether AWS can be reached and the sweep runs, and what to probe next."""


class ProbeCluster(Request, frozen=True):
    """Asks whether the function can reach a cluster, and has its rights there."""

    cluster: str
    management: bool = False  # its management cluster too, whose secret only some roles may read


class ProbeNodes(Request, frozen=True):
    """Asks whether a cluster's nodes are in this account, and who else drains them."""

    cluster: str


class ProbeGroup(Request, frozen=True):
    """Asks whether a group's fallbacks would launch."""

    group: str


class ProbeSlack(Request, frozen=True):
    """Asks whether the secrets for Slack and PagerDuty will do and, with `send`, tries them."""

    send: bool = False


class PublishTest(Request, frozen=True):
    """Asks for a test notice to be published to the topic."""


AnyRequest = Ping | ProbeStack | ProbeCluster | ProbeNodes | ProbeGroup | ProbeSlack | PublishTest


class Finding(Struct, frozen=True):
    """The result of one check, and what to do if it failed."""

    subject: str
    check: str
    status: Status
    detail: str
    fix: str | None = None


class Answer(Struct, frozen=True):
    """A function's reply to a probe."""

    findings: tuple[Finding, ...] = ()
    clusters: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    environment: Environment | None = None
