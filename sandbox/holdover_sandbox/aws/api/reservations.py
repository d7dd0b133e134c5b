"""EC2's actions on capacity reservations and blocks."""

from datetime import datetime, timedelta

from holdover_sandbox.aws.api.listing import filtered, page
from holdover_sandbox.aws.api.prices import block_fee, check_block_hours
from holdover_sandbox.aws.model.cloud import Cloud
from holdover_sandbox.aws.model.reservations import Reservation
from holdover_sandbox.aws.model.spelling import ec2_arn, resource_id, tag_list
from holdover_sandbox.aws.vocabulary import ACCOUNT, ZONE_IDS, AwsError, Document

_SIZE_TAG = "aws:ec2capacityreservation:incrementalRequestedQuantity"
_UNDELIVERED = ("scheduled", "payment-pending", "payment-failed", "assessing", "delayed")
_ZONE_FILTERS = {
    "availability-zone": "AvailabilityZone",
    "availability-zone-id": "AvailabilityZoneId",
}
_RESERVATION_FILTERS = _ZONE_FILTERS | {
    "state": "State",
    "instance-type": "InstanceType",
    "owner-id": "OwnerId",
    "end-date-type": "EndDateType",
    "instance-match-criteria": "InstanceMatchCriteria",
}
_BLOCK_FILTERS = _ZONE_FILTERS | {
    "state": "State",
    "capacity-block-id": "CapacityBlockId",
    "ultraserver-type": "UltraserverType",
}
_EXTENSION_FILTERS = _ZONE_FILTERS | {
    "instance-type": "InstanceType",
    "capacity-reservation-id": "CapacityReservationId",
    "capacity-block-extension-status": "CapacityBlockExtensionStatus",
}


class ReservationsApi:
    """Answers EC2's requests about reservations."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._reservations = cloud.reservations

    def describe_capacity_reservations(self, request: Document) -> Document:
        described = map(_describe, self._named_in(request))
        return page(
            "CapacityReservations", filtered(described, request, _RESERVATION_FILTERS), request
        )

    def describe_capacity_blocks(self, request: Document) -> Document:
        blocks = {
            each.block_id: each for each in self._reservations.by_id.values() if each.is_block
        }
        ids = request.get("CapacityBlockIds", list(blocks))
        if unknown := [each for each in ids if each not in blocks]:
            raise AwsError(
                "InvalidCapacityBlockId.NotFound",
                f"The Capacity Block ID '{unknown[0]}' was not found",
            )
        described = [
            _describe(block)
            | {
                "UltraserverType": "ultraservers" if block.ultraserver else "instances",
                "CapacityReservationIds": [block.id],
            }
            for block in map(blocks.__getitem__, ids)
        ]
        return page("CapacityBlocks", filtered(described, request, _BLOCK_FILTERS), request)

    def describe_capacity_block_extension_history(self, request: Document) -> Document:
        extensions = [
            _terms(block, extension.offering_id, extension.start, extension.end)
            | {
                "CapacityBlockExtensionStatus": extension.status,
                "CapacityBlockExtensionPurchaseDate": extension.bought_at,
            }
            for block in self._named_in(request)
            for extension in block.extensions
        ]
        return page(
            "CapacityBlockExtensions", filtered(extensions, request, _EXTENSION_FILTERS), request
        )

    def describe_capacity_block_extension_offerings(self, request: Document) -> Document:
        block = self._reservations.get(request["CapacityReservationId"])
        hours = request["CapacityBlockExtensionDurationHours"]
        if not block.is_block or block.end is None:
            raise AwsError("InvalidParameterValue", f"{block.title} is not a Capacity Block.")
        check_block_hours(hours)
        offering_id = resource_id("cbe", f"{block.id} {block.end} {hours}")
        offering = _terms(block, offering_id, block.end, block.end + timedelta(hours=hours))
        on_offer = block.owner == ACCOUNT and block.can_be_extended(self._cloud.agenda.now())
        return {"CapacityBlockExtensionOfferings": [offering] if on_offer else []}

    def get_groups_for_capacity_reservation(self, request: Document) -> Document:
        arn = self._reservations.get(request["CapacityReservationId"]).resource_group
        return {"CapacityReservationGroups": [{"GroupArn": arn, "OwnerId": ACCOUNT}] if arn else []}

    def _named_in(self, request: Document) -> list[Reservation]:
        ids = request.get("CapacityReservationIds", self._reservations.by_id)
        return [self._reservations.get(each) for each in ids]


def _identity(reservation: Reservation) -> Document:
    return {
        "CapacityReservationId": reservation.id,
        "InstanceType": reservation.instance_type,
        "AvailabilityZone": reservation.zone,
        "AvailabilityZoneId": ZONE_IDS[reservation.zone],
        "Tenancy": "default",
        "StartDate": reservation.start,
    }


def _describe(reservation: Reservation) -> Document:
    undelivered = reservation.state in _UNDELIVERED
    size_tag = {_SIZE_TAG: str(reservation.count)} if undelivered or reservation.is_block else {}
    description = _identity(reservation) | {
        "CapacityReservationArn": reservation.arn,
        "CapacityBlockId": reservation.block_id,
        "OwnerId": reservation.owner,
        "InstancePlatform": reservation.platform,
        "Tenancy": reservation.tenancy,
        "State": reservation.state,
        "ReservationType": "capacity-block" if reservation.is_block else "default",
        "TotalInstanceCount": 0 if undelivered else reservation.count,
        "AvailableInstanceCount": reservation.room,
        "EndDate": reservation.end,
        "EndDateType": "limited" if reservation.end else "unlimited",
        "InstanceMatchCriteria": "open" if reservation.open_match else "targeted",
        "Tags": tag_list(reservation.tags | size_tag),
    }
    if name := reservation.placement_group:
        description["PlacementGroupArn"] = ec2_arn("placement-group", name, reservation.owner)
    if reservation.kind == "interruptible":
        source = {"SourceCapacityReservationId": resource_id("cr", reservation.id)}
        description |= {"Interruptible": True, "InterruptionInfo": source}
    return description


def _terms(block: Reservation, offering_id: str, start: datetime, end: datetime) -> Document:
    hours = (end - start) // timedelta(hours=1)
    return _identity(block) | {
        "InstanceCount": block.count,
        "CapacityBlockExtensionOfferingId": offering_id,
        "CapacityBlockExtensionStartDate": start,
        "CapacityBlockExtensionEndDate": end,
        "CapacityBlockExtensionDurationHours": hours,
        **block_fee(block.instance_type, block.count, hours),
    }
