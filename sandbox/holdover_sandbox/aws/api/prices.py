"""What things cost, and which blocks are on sale. The prices are made up; the shapes are AWS's."""

import json
from datetime import UTC, datetime, time, timedelta

from holdover_sandbox.aws.api.listing import page
from holdover_sandbox.aws.model import catalog
from holdover_sandbox.aws.model.cloud import Cloud
from holdover_sandbox.aws.model.spelling import resource_id
from holdover_sandbox.aws.vocabulary import REGION, ZONES, AwsError, Document

_BLOCK_DOLLARS_PER_GPU_HOUR = 4
_ON_DEMAND_DOLLARS_PER_VCPU_HOUR = 0.25
_BLOCK_HOURS = {24 * days for days in (*range(1, 14), *range(14, 183, 7))}
_LARGEST_BLOCK = 64
_BLOCKS_BEGIN = time(11, 30)
_DAY = timedelta(days=1)
_SPOT_HISTORY = timedelta(days=90)
_LISTED_FOR = {
    "regionCode": REGION,
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}


def block_fee(instance_type: str, count: int, hours: int) -> Document:
    gpus = count * max(catalog.instance_type(instance_type).gpus, 1)
    return {
        "UpfrontFee": f"{gpus * hours * _BLOCK_DOLLARS_PER_GPU_HOUR:.4f}",
        "CurrencyCode": "USD",
    }


def check_block_hours(hours: int) -> None:
    if hours not in _BLOCK_HOURS:
        problem = "The duration must be whole days up to 14, or whole weeks up to 182 days."
        raise AwsError("InvalidParameterValue", problem)


def on_demand_price(instance_type: str) -> float:
    return catalog.instance_type(instance_type).vcpus * _ON_DEMAND_DOLLARS_PER_VCPU_HOUR


class PricesApi:
    """Answers EC2's requests about prices. Each day, a block is on sale in its type's zones."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud

    def describe_capacity_block_offerings(self, request: Document) -> Document:
        kind, count = request["InstanceType"], request["InstanceCount"]
        check_block_hours(hours := request["CapacityDurationHours"])
        if not 1 <= count <= _LARGEST_BLOCK:
            raise AwsError("InvalidParameterValue", "A block has from 1 to 64 instances.")
        now = self._cloud.agenda.now()
        earliest = max(request.get("StartDateRange", now), now)
        first = datetime.combine(earliest.astimezone(UTC).date(), _BLOCKS_BEGIN, UTC)
        offerings = [
            {
                "CapacityBlockOfferingId": resource_id(
                    "cb", f"{kind} {count} {zone} {start} {hours}"
                ),
                "InstanceType": kind,
                "AvailabilityZone": zone,
                "InstanceCount": count,
                "StartDate": start,
                "EndDate": start + timedelta(hours=hours),
                "CapacityBlockDurationHours": hours,
                **block_fee(kind, count, hours),
            }
            for zone in reversed(ZONES)
            for start in (first + days * _DAY for days in range(4))
            if start >= earliest and (kind, zone) in catalog.offerings()
        ]
        return page("CapacityBlockOfferings", offerings, request)

    def describe_spot_price_history(self, request: Document) -> Document:
        """Spot costs 30% of on-demand until noon, and 50% after. The newest price comes first."""
        now, half_day = self._cloud.agenda.now(), _DAY / 2
        start = max(request["StartTime"], now - _SPOT_HISTORY).astimezone(UTC)
        # The price that held at the start is listed too.
        since = start.replace(hour=start.hour // 12 * 12, minute=0, second=0, microsecond=0)
        changes = (min(request["EndTime"], now) - since) // half_day + 1
        history = [
            {
                "InstanceType": kind,
                "AvailabilityZone": request["AvailabilityZone"],
                "ProductDescription": catalog.PLATFORM,
                "SpotPrice": f"{on_demand_price(kind) * (0.5 if at.hour else 0.3):.6f}",
                "Timestamp": at,
            }
            for kind in request["InstanceTypes"]
            for at in (since + number * half_day for number in reversed(range(changes)))
            if catalog.PLATFORM in request.get("ProductDescriptions", [catalog.PLATFORM])
        ]
        return page("SpotPriceHistory", history, request)


def get_products(request: Document) -> Document:
    """The Price List's action. It lists only shared Linux instances on demand."""
    asked = {one["Field"]: one["Value"] for one in request["Filters"]}
    kind = asked.pop("instanceType")
    is_sold = "on-demand" in catalog.instance_type(kind).usage_classes
    if not (is_sold and asked.items() <= _LISTED_FOR.items()):
        return {"PriceList": []}
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{on_demand_price(kind):.10f}"}}
    terms = {"OnDemand": {"sku.term": {"priceDimensions": {"sku.term.rate": dimension}}}}
    product = {"attributes": {"instanceType": kind, **_LISTED_FOR}}
    return {"PriceList": [json.dumps({"product": product, "terms": terms})]}
