"""What any release has stored or queued must open, whole, in every later one.

The samples, a folder for each schema, have every field set. Never edit one: add a folder.
"""

import json
from pathlib import Path

import msgspec
import pytest

import holdover.handlers.handover
import holdover.handlers.notify
import holdover.handlers.sweep  # noqa: F401 - with those above, it reaches every kind of record
from holdover.adapters.store import NewerSchemaError
from holdover.model.migrations import decoded
from holdover.model.pauses import Pauses
from holdover.model.records import SCHEMA, Record
from holdover.model.signals import Message
from tests.support.deployment import deployment

HERE = Path(__file__).parent
SAMPLES = set(HERE.glob("[0-9]*/*.json"))
MIGRATED, OLD_PAUSE = HERE / "1" / "handover.json", HERE / "1" / "pause.json"
FORMATS = {
    **{kind.KIND: kind for kind in Record.__subclasses__()},
    **{f"message-{kind.__struct_config__.tag.lower()}": kind for kind in Message.__subclasses__()},
}


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def reopened(sample):
    return json.loads(msgspec.json.encode(decoded(sample.read_bytes(), FORMATS[sample.stem])))


@pytest.mark.parametrize(
    "sample",
    sorted(SAMPLES - {MIGRATED, OLD_PAUSE}),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_sample_opens_and_loses_nothing(sample):
    assert holds(reopened(sample), json.loads(sample.read_bytes()))


def test_each_field_of_a_schema_1_handover_has_its_place_in_schema_2():
    old, new = json.loads(MIGRATED.read_bytes()), reopened(MIGRATED)
    move, original, state = old.pop("move"), old.pop("original"), new["state"]
    places = {**new, **new["undo"], **new["written"], **new["memory"], **new["pacing"]}
    places |= new["meter"] | {"desired": new["memory"]["desired"], "option": state["option"]}
    renamed = {"fences": "exclusions", "suspended_rebalance": "suspended_rebalancing"}
    renamed |= {"resumed_by_others": "jobs_left_alone", "told": "notified"}
    renamed |= {"retry": "fallback", "metered_at": "read_at"}
    # The owner's size takes the place of `settle_at`, from which desired capacity was worked out.
    folded = {"schema", "settle_at", "yielded_at", "caps_max", "wanted_size", "wanted_since"}

    for name in old.keys() - folded:
        assert holds(places[renamed.get(name, name)], old[name]), name
    assert holds(places["original"], original | {"size": 3, "short_since": old["wanted_since"]})
    assert places["original"]["max_is_pinned"] is not old["caps_max"]
    assert holds(state, {name: move[name] for name in move.keys() & state.keys()})
    assert state["passed_over"] == move["setbacks"]
    assert state["origin"] == {"type": "Yielded", "since": old["yielded_at"]}
    assert state["phase"] == {"type": "Draining", "since": move["draining_since"]}
    assert state["supply"] == {"type": "Exhausted"}


def test_a_schema_1_pause_is_one_of_everything_with_no_end():
    old, new = json.loads(OLD_PAUSE.read_bytes()), reopened(OLD_PAUSE)
    assert new["revision"] == old["revision"]
    assert holds(new["everything"], {"since": old["since"], "reason": old["reason"], "until": None})


def test_every_format_has_a_sample_in_the_schema_that_it_is_written_in():
    for name, kind in FORMATS.items():
        schema = next(one.default for one in msgspec.structs.fields(kind) if one.name == "schema")
        assert HERE / str(schema) / f"{name}.json" in SAMPLES


def test_a_record_from_a_newer_release_is_refused_rather_than_cut_down():
    with deployment() as world:
        store = world.services.store
        store.put(Pauses(schema=SCHEMA + 1))

        with pytest.raises(NewerSchemaError):
            store.get(Pauses, Pauses.ID)
