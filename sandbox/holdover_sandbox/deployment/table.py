"""Holdover's DynamoDB table in the simulated account."""

from holdover_sandbox.aws import SimulatedAws

_KEYS = {"pk": "HASH", "sk": "RANGE"}


def create_table(aws: SimulatedAws, name: str) -> str:
    """Returns its name."""
    aws.client("dynamodb").create_table(
        TableName=name,
        KeySchema=[{"AttributeName": key, "KeyType": role} for key, role in _KEYS.items()],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in _KEYS],
        BillingMode="PAY_PER_REQUEST",
    )
    return name
