"""What is looked up ahead of a block's end, while people can still act on it."""

from datetime import datetime

from msgspec import Struct

from holdover.model.jobs import JobSurvey


class Extension(Struct, frozen=True, kw_only=True):
    """An offer from AWS to extend a Capacity Block."""

    offering_id: str
    hours: int
    ends: datetime
    price: str


class Offering(Struct, frozen=True, kw_only=True):
    """A Capacity Block that is on sale."""

    id: str
    zone: str
    count: int
    start: datetime
    end: datetime
    price: str


class Search(Struct, frozen=True, kw_only=True):
    """The blocks that would cover a group."""

    instance_type: str
    count: int
    zones: tuple[str, ...]
    earliest: datetime
    hours: tuple[int, ...]  # lengths, each tried only if those before it find nothing


class LaunchCheck(Struct, frozen=True, kw_only=True):
    """Whether one option would launch. No check can tell whether EC2 will have capacity."""

    option: str
    passed: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


class Checkup(Struct, frozen=True, kw_only=True):
    """What would hinder the move off a block, and what could be bought instead."""

    obstacles: tuple[str, ...] = ()
    jobs: JobSurvey = JobSurvey()
    extension: Extension | None = None
    offerings: tuple[Offering, ...] | None = None  # None unless they were looked up
    launch: LaunchCheck | None = None
    unknown: tuple[str, ...] = ()  # what could not be looked up, and why
