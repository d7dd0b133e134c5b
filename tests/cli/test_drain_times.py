"""`--deadline` as people type it, and as AWS's notices give it."""

from datetime import UTC, datetime

import pytest

from holdover_cli.drain.times import read_deadline

NOW = datetime(2030, 3, 4, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2m",
        "2030-03-04T09:02:00Z",  # an event, or the instance's `spot/instance-action`
        "2030-03-04T09:02:00.000Z",
        "2030-03-04T09:02:00+00:00",  # the AWS CLI
        "2030-03-04T10:02:00+01:00",
        "2030-03-04 09:02Z",
        "2030-03-04 09:02 UTC",  # Holdover's own notices
        "Mon, 04 Mar 2030 10:02:00 +0100",  # `date -R`
        "Sun, 03 Mar 2030 23:02:00 -1000",  # still Sunday there
        "Mon, 4 Mar 2030 09:02:00Z",  # as the refusal of a time with no zone advises
        "Mon, 4 Mar 2030 09:02:00 Z",
        "2030-03-04t09:02:00z",
        " 2030-03-04T09:02:00Z\r\n",
        "Mon, 04 Mar 2030 09:02:00 GMT",  # AWS Health
        "4 Mar 2030 09:02:00 GMT",  # the instance's `events/maintenance/scheduled`
    ],
)
def test_a_deadline_is_a_duration_or_a_time(text):
    assert read_deadline(text, NOW) == datetime(2030, 3, 4, 9, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2030-03-04T09:02:00", "has no time zone"),
        ("Mon, 4 Mar 2030 09:02:00", "has no time zone"),
        ("2030-03-03T09:00:00Z", r"09:00:00Z\. To hurry"),
        ("2030-03-04T08:59:59Z", "has passed, as it is now 2030-03-04T09:00:00Z"),
        ("Mon, 4 Mar 2030 17:02:00 CST", "names the zone CST"),
        ("2030-03-04 10:02 CEST", "names the zone CEST"),
        ("Mon, 5 Mar 2030 09:02:00 GMT", "wrong weekday or date, as that date is a Tue"),
        ("2030-03-04T08:59:40Z", "two minutes before its deadline"),
        ("2031-03-04T09:02:00Z", "is over 30d away"),
        ("0001-01-01T00:00:00+14:00", "has passed"),
        ("09:02", "write it like 2m, 2030-03-04T09:02:00Z"),
        *(
            (text, "is not a duration or a time")
            for text in (
                "2030-13-04T09:02:00Z",
                "2030-03-04",
                "1898845320",
                '"2030-03-04T09:02:00Z"',  # `jq` with no `-r`
                "Mon Mar  4 13:02:00 +04 2030",  # `date` in Dubai
                "4 Mar 2030 18:02:00 GMT +0900",
                "5 Mar 2030 09:02:00 GMT\n4 Mar 2030 09:02:00 GMT",
            )
        ),
    ],
)
def test_one_that_is_unclear_or_over_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_deadline(text, NOW)
