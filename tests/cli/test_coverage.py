"""`holdover coverage`, before any deployment."""

import pytest

from tests.support.bench import at
from tests.support.estate import TYPE, holdover

DAY = 86400
LADDER = {"maxFallbackNodes": 4, "fallback": [{"reservation": {"tags": {"team": "ml"}}}]}


@pytest.mark.parametrize(("ends", "status"), [(2 * DAY, 1), (4 * DAY, 0)])
def test_it_exits_with_1_only_for_a_group_that_is_uncovered_within_three_days(estate, ends, status):
    block = estate.add_block_group("a", "b", starts_moving=ends, config=LADDER)
    estate.write_config()

    result = holdover("coverage")
    assert result.status == status
    assert f"{block}: 2 {TYPE}" in result.out
    assert "then nothing: UNCOVERED" in result.out
    assert all(call.startswith(("Describe", "Get", "List")) for call in estate.command_calls)


def test_gaps_and_shortfalls_are_drawn(estate):
    estate.add_block_group("a", "b", starts_moving=2 * DAY - 3600, config=LADDER)
    for size, start, end in ((2, 2, 5), (1, 6, 9)):
        times = {"start": at(start * DAY), "end": at(end * DAY)}
        estate.aws.build.reservation(
            TYPE, size, kind="capacity-block", tags={"team": "ml"}, **times
        )
    estate.add_group("web", "c", config={})
    estate.write_config()

    result = holdover("coverage")
    print(result.out)
    (row,) = (line for line in result.out.splitlines() if "nodes in blocks" in line)
    assert row.split()[-1] == "#" * 8 + "!" + "#" * 11 + "!...!" + "-" * 11 + "!" + "." * 20
    assert result.status == 0
    assert "Without blocks: web." in result.out


@pytest.mark.parametrize("days", [0, 57])
def test_days_beyond_what_is_sold_are_refused(folder, days):
    assert "from 1 to 56" in holdover("coverage", "--days", days).refusal
