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


class LaunchCheck(Struct, frozen=True, kw_only=True):
    """Whether one option would launch. No check can tell whether EC2 will have capacity."""

    option: str
    passed: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


class Checkup(Struct, frozen=True, kw_only=True):
    """What would hinder the move off a block, and whether the block could be extended."""

    obstacles: tuple[str, ...] = ()
    jobs: JobSurvey = JobSurvey()
    extension: Extension | None = None
    launch: LaunchCheck | None = None
    unknown: tuple[str, ...] = ()  # what could not be looked up, and why
