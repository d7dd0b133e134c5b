"""Reads list prices, in dollars for a node-hour. One that cannot be read is None, never 0."""

import json
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from holdover.adapters.aws.clients import AWS_ERRORS, Clients
from holdover.model.usage import Product, midnight
from holdover_cli.account import explain, patient_client

_PRICING_REGION = "us-east-1"  # one of the three that serve every Region's prices
_SPOT_HISTORY = timedelta(days=90)
# The price list's words for an instance's platform and tenancy.
_SYSTEMS = {
    "Linux/UNIX": "Linux",
    "Red Hat Enterprise Linux": "RHEL",
    "SUSE Linux": "SUSE",
    "Ubuntu Pro": "Ubuntu Pro",
    "Windows": "Windows",
}
_TENANCIES = {"default": "Shared", "dedicated": "Dedicated"}

History = list[tuple[datetime, float]]


class Prices:
    """The prices from `start` to `end`. `problems` says why any could not be read."""

    def __init__(self, clients: Clients, start: datetime, end: datetime, now: datetime) -> None:
        self._clients, self._start, self._end = clients, max(start, now - _SPOT_HISTORY), end
        self.problems: dict[str, None] = {}
        self._history: Callable[[Product], History] = cache(self._read_history)

    def on(self, day: date, product: Product) -> float | None:
        """Spot's price moves, so it is the day's average."""
        start = midnight(day)
        end, history = min(start + timedelta(days=1), self._end), self._history(product)
        is_forgotten = product.market == "spot" and start < self._start
        known = [(max(at, start), price) for at, price in history if at < end]
        if is_forgotten or not known or known[0][0] >= end:
            return None
        ends = (*(at for at, _ in known[1:]), end)
        shares = (
            (until - at) / (end - known[0][0]) for (at, _), until in zip(known, ends, strict=True)
        )
        return sum(share * price for share, (_, price) in zip(shares, known, strict=True))

    def _read_history(self, product: Product) -> History:
        try:
            return self._spot(product) if product.market == "spot" else self._on_demand(product)
        except AWS_ERRORS as error:
            self.problems[f"Some prices cannot be read: {' '.join(explain(error).split())}"] = None
            return []

    def _spot(self, product: Product) -> History:
        if self._start >= self._end:
            return []
        asked: Any = {"InstanceTypes": [product.instance_type], "AvailabilityZone": product.zone}
        pages = self._clients.ec2.get_paginator("describe_spot_price_history").paginate(
            ProductDescriptions=[product.platform],
            StartTime=self._start,
            EndTime=self._end,
            **asked,
        )
        found = pages.search("SpotPriceHistory[]")
        return sorted((one["Timestamp"], float(one["SpotPrice"])) for one in found)

    def _on_demand(self, product: Product) -> History:
        """Today's price stands for the whole month."""
        if product.platform not in _SYSTEMS or product.tenancy not in _TENANCIES:
            return []
        session: Any = self._clients.session
        terms = {
            "regionCode": session.region_name,
            "instanceType": product.instance_type,
            "operatingSystem": _SYSTEMS[product.platform],
            "tenancy": _TENANCIES[product.tenancy],
            "preInstalledSw": "NA",
            "capacitystatus": "Used",
            "marketoption": "OnDemand",
        }
        pricing = patient_client(session, "pricing", _PRICING_REGION)
        pages = pricing.get_paginator("get_products").paginate(
            ServiceCode="AmazonEC2",
            Filters=[{"Type": "TERM_MATCH", "Field": k, "Value": v} for k, v in terms.items()],
        )
        prices = {
            float(dimension["pricePerUnit"].get("USD", 0))
            for listed in pages.search("PriceList[]")
            for term in json.loads(listed)["terms"].get("OnDemand", {}).values()
            for dimension in term["priceDimensions"].values()
        } - {0}
        # With several, as for Windows's licence models, there is no telling which applies.
        return [(midnight(date.min), prices.pop())] if len(prices) == 1 else []
