"""`holdover report`, on totals that are put in the table. The month is March 2030."""

import csv
import io
from datetime import date, timedelta

import pytest

from holdover.adapters.aws.clients import Clients
from holdover.adapters.store import Store
from holdover.model.capacity import Reservation
from holdover.model.usage import BlockUse, FallbackDay, FallbackHours, Product, midnight
from holdover_sandbox.aws.api import wire
from holdover_sandbox.aws.api.prices import on_demand_price
from holdover_sandbox.aws.vocabulary import AwsError
from tests.support.estate import TYPE, holdover

PRICE = on_demand_price(TYPE)


@pytest.fixture
def store(estate):
    estate.deploy()
    return Store(Clients(estate.aws.session()), "holdover")


def day(group, when, hours, market="on-demand", platform="Linux/UNIX"):
    product = Product(
        market=market, instance_type=TYPE, zone="us-east-1a", platform=platform, tenancy="default"
    )
    used = FallbackHours(day=when, product=product, hours=hours)
    return FallbackDay(day=when, group=group, filed_in=1, used=(used,))


def costs(*words):
    rows = holdover("report", "--json", *words).json["fallbacks"]
    return {(one["group"], one["market"]): (one["nodeHours"], one["cost"]) for one in rows}


def test_fallback_hours_are_priced_by_market_and_kept_to_their_month(store):
    for one in (
        day("web", date(2030, 3, 1), 10),
        day("web", date(2030, 3, 2), 5),
        day("web", date(2030, 3, 3), 20, "spot"),
        day("web", date(2030, 2, 28), 7),
    ):
        store.put(one)
    assert costs() == {
        ("web", "on-demand"): (15, 15 * PRICE),
        ("web", "spot"): (20, 20 * 0.4 * PRICE),
    }
    assert costs("--month", "2030-02") == {("web", "on-demand"): (7, 7 * PRICE)}


def test_a_price_that_cannot_be_read_is_unknown_and_so_is_the_total(store, monkeypatch):
    def deny(request):
        raise AwsError("AccessDeniedException", "no pricing:GetProducts")

    store.put(day("old", date(2029, 11, 1), 3, "spot"))
    store.put(day("odd", date(2030, 3, 1), 3, platform="Windows"))
    store.put(day("web", date(2030, 3, 1), 3))
    assert costs("--month", "2029-11") == {("old", "spot"): (3, None)}
    assert costs() == {("odd", "on-demand"): (3, None), ("web", "on-demand"): (3, 3 * PRICE)}
    monkeypatch.setattr(wire, "get_products", deny)
    result = holdover("report")
    assert (result.status, result.out.count("unknown")) == (0, 3)
    assert "no pricing:GetProducts" in result.out


def test_a_block_is_split_between_months_and_time_unwatched_is_not_idle(store):
    start, seen = midnight(date(2030, 2, 27)), midnight(date(2030, 2, 28))
    block = Reservation(
        id="cr-1",
        kind="block",
        state="active",
        instance_type=TYPE,
        zone="us-east-1a",
        size=2,
        available=1,
        start=start,
        end=start + timedelta(days=3),
    )
    store.put(BlockUse(block=block, watched_since=seen, written_at=(seen,)))

    def hours(month):
        (one,) = holdover("report", "--json", "--month", month).json["blocks"]
        return one["paid"], one["occupied"], one["idle"], one["unwatched"]

    assert (hours("2030-02"), hours("2030-03")) == ((96, 24, 24, 48), (48, 23.5, 24.5, 0))


def test_names_in_the_csv_stay_text(store):
    names = ['=HYPERLINK("x","y")', "+1", "-1", "@a", "007", "a,b"]
    for name in names:
        store.put(day(name, date(2030, 3, 1), 1))
    rows = csv.DictReader(io.StringIO(holdover("report", "--csv").out))
    assert {one["name"] for one in rows} == {*(f"'{name}" for name in names[:-1]), "a,b"}


@pytest.mark.parametrize(
    "words", [["--month", "March"], ["--month", "2030-13"], ["--month", ""], ["--month", "2031-01"]]
)
def test_a_month_that_is_none_or_has_not_begun_is_refused(store, words):
    assert "holdover: " in holdover("report", *words).refusal
