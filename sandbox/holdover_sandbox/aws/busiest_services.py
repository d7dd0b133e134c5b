"""DynamoDB and SQS, which get most calls, answered by the shortest way through moto.

Routing a request, parsing it by the API's model and making up its id take moto four times as long
as the answer. On AWS that is another machine's work. Here it takes the cores from the cluster.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from moto.core.exceptions import ServiceException
from moto.core.request import Request
from moto.dynamodb.responses import DynamoHandler
from moto.sqs.responses import SQSResponse
from werkzeug.exceptions import HTTPException

from holdover_sandbox.aws.vocabulary import ACCOUNT, REGION

_SIGNED_FOR = re.compile(rf"/{REGION}/(dynamodb|sqs)/aws4_request")
_HANDLERS: dict[str, Any] = {"dynamodb": DynamoHandler, "sqs": SQSResponse}
_BINARY = re.compile(rb'"(B|BS|BinaryValue)":')  # moto's parser must decode these
# By `X-Amz-Target`: calls whose parameters and results have the same shape in moto as on the wire.
_METHODS = {
    "DynamoDB_20120810.BatchGetItem": "batch_get_item",
    "DynamoDB_20120810.GetItem": "get_item",
    "DynamoDB_20120810.PutItem": "put_item",
    "DynamoDB_20120810.Query": "query",
    "AmazonSQS.DeleteMessage": "delete_message",
    "AmazonSQS.SendMessage": "send_message",
}


class Reply(NamedTuple):
    """An HTTP response, less its length."""

    status: int
    headers: dict[str, str]
    body: bytes


def busiest_service(authorization: str) -> str | None:
    """The one that a request was signed for, if either."""
    signed_for = _SIGNED_FOR.search(authorization)
    return signed_for[1] if signed_for else None


def answer(service: str, target: str, body: bytes, request: Callable[[], Request]) -> Reply:
    """`request` gives the whole request, which is made only if moto needs it."""
    is_plain = target in _METHODS and not _BINARY.search(body)
    if is_plain and (result := _call(service, _METHODS[target], body)) is not None:
        return Reply(200, {"content-type": "application/x-amz-json-1.0"}, result)
    status, headers, text = _HANDLERS[service].dispatch(request())
    lowered = {name.lower(): str(value) for name, value in headers.items()}
    return Reply(int(status), lowered, text if isinstance(text, bytes) else text.encode())


def _call(service: str, method: str, body: bytes) -> bytes | None:
    """None for a refusal. That has changed nothing, so moto can be asked again, and word it."""
    handler = _HANDLERS[service]()
    handler.current_account, handler.region, handler.uri_match = ACCOUNT, REGION, {}
    handler.params = handler.body = msgspec.json.decode(body)
    try:
        result = getattr(handler, method)().result
    except (ServiceException, HTTPException):
        return None
    return msgspec.json.encode(result or {}, enc_hook=lambda value: value.to_json())
