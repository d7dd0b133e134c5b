"""Spares moto work that changes no answer. In a storm, it would take a core from the cluster."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import Any
from unittest.mock import patch

from moto.core import responses
from moto.core.utils import camelcase_to_underscores, method_names_from_class
from moto.dynamodb.models.table import Table
from moto.sqs import models as sqs

_QUERY = Table.query


@contextmanager
def moto_shortcuts() -> Iterator[None]:
    with (
        # Uncached, this inspects a whole class on every request.
        patch.object(responses, "method_names_from_class", cache(method_names_from_class)),
        patch.object(sqs, "camelcase_to_underscores", cache(camelcase_to_underscores)),
        patch.object(Table, "__deepcopy__", _backup, create=True),
        patch.object(Table, "query", _query_one_partition),
        # Every SendMessage works these out, and would read the clock for each queued message.
        patch.multiple(
            sqs.Queue,
            messages=property(_visible),
            approximate_number_of_messages_delayed=property(_count_delayed),
            approximate_number_of_messages_not_visible=property(_count_in_flight),
        ),
    ):
        yield


def _backup(table: Table, _memo: object) -> Table:
    """moto copies the whole table for each item of a transaction, in case it must roll back.

    The copy can share the items, since a Put or a Delete replaces one and never changes it.
    """
    twin = copy(table)
    twin.items = defaultdict(dict, {key: copy(items) for key, items in table.items.items()})
    return twin


def _query_one_partition(table: Table, key: Any, *rest: Any, **named: Any) -> Any:
    """moto would sort all the table's items before it picked out the partition's."""
    if key in table.items and not table.all_indexes():
        table = copy(table)
        table.items = defaultdict(dict, {key: table.items[key]})
    return _QUERY(table, key, *rest, **named)


def _now() -> float:
    """By the sandbox's clock, which stands in for moto's."""
    return float(vars(sqs)["unix_time_millis"]())


def _visible(queue: sqs.Queue) -> list[sqs.Message]:
    now = _now()
    return [one for one in queue._messages if one.visible_at < now and one.delayed_until <= now]


def _count_delayed(queue: sqs.Queue) -> int:
    now = _now()
    return len([one for one in queue._messages if one.delayed_until > now])


def _count_in_flight(queue: sqs.Queue) -> int:
    now = _now()
    return len([one for one in queue._messages if one.visible_at >= now])
