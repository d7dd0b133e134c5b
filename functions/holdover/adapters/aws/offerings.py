"""Asks EC2 what is on sale: more time for a block, and other blocks. It buys nothing."""

from decimal import Decimal
from typing import Any

from holdover.adapters.aws.clients import Clients
from holdover.model.checkups import Extension, Offering, Search

_MOST_OFFERED = 3


def extension_offer(clients: Clients, reservation_id: str) -> Extension | None:
    """The shortest that AWS sells: one day."""
    pages = clients.ec2.get_paginator("describe_capacity_block_extension_offerings").paginate(
        CapacityReservationId=reservation_id, CapacityBlockExtensionDurationHours=24
    )
    for offer in pages.search("CapacityBlockExtensionOfferings[]"):
        return Extension(
            offering_id=offer["CapacityBlockExtensionOfferingId"],
            hours=offer["CapacityBlockExtensionDurationHours"],
            ends=offer["CapacityBlockExtensionEndDate"],
            price=_price(offer),
        )
    return None


def soonest_blocks(clients: Clients, search: Search) -> tuple[Offering, ...]:
    for hours in search.hours:
        pages = clients.ec2.get_paginator("describe_capacity_block_offerings").paginate(
            InstanceType=search.instance_type,
            InstanceCount=search.count,
            StartDateRange=search.earliest,
            CapacityDurationHours=hours,
        )
        found = [
            one
            for one in pages.search("CapacityBlockOfferings[]")
            # Each segment becomes a reservation of its own, perhaps in another zone.
            if len(one.get("CapacityBlockOfferingSegments", ())) <= 1
            and one.get("AvailabilityZone") in search.zones
        ]
        if found:
            found.sort(key=lambda one: (one["StartDate"], Decimal(one["UpfrontFee"])))
            return tuple(map(_offering, found[:_MOST_OFFERED]))
    return ()


def _offering(offer: Any) -> Offering:
    return Offering(
        id=offer["CapacityBlockOfferingId"],
        zone=offer["AvailabilityZone"],
        count=offer["InstanceCount"],
        start=offer["StartDate"],
        end=offer["EndDate"],
        price=_price(offer),
    )


def _price(offer: Any) -> str:
    return f"{Decimal(offer['UpfrontFee']):,.2f} {offer['CurrencyCode']}"
