"""A drain worker that stalls or dies, and the one that takes over."""

import time
from threading import Barrier, Event

import pytest
from msgspec.structs import replace

from holdover.adapters.kube.api import Api
from holdover.decisions.drain.orders import new_drain, voluntary_order, with_order
from holdover.decisions.drain.pods import DO_NOT_DISRUPT
from holdover.model.records import Lease, Placement
from holdover.model.wiring import TERMINATE_HOOK
from holdover.workflows.leases import Turn
from tests.support.bench import at, seconds

READS = ("GetItem", "Query", "Describe")
LAST_CALL = 84  # in a Spot notice, of a pod with 30 s of grace


@pytest.mark.parametrize(
    "stalls_after",
    ["GET /api/v1/nodes/a", "GET /api/v1/pods", "PATCH /api/v1/namespaces", "GET /apis/storage"],
    ids=["before-the-cordon", "before-annotating", "before-evicting", "before-the-hook"],
)
def test_a_worker_that_lost_its_lease_in_mid_round_changes_nothing_more(
    account, monkeypatch, stalls_after
):
    def send(api, method, resource, *rest, _send=Api.send):
        reply = _send(api, method, resource, *rest)
        if account.time == 31:
            account.calls.append(method)
        elif f"{method} {resource}".startswith(stalls_after):
            account.clock.advance_to(at(31))
            lease = account.store.get(Lease, "drain/training")
            account.store.put(replace(lease, generation=lease.generation + 1, held_until=at(61)))
            account.calls.clear()
        return reply

    account.add_group("web", "a")
    account.add_hook("web", TERMINATE_HOOK, timeout=300)
    account.add_pod("app", "a")
    account.deploy()
    monkeypatch.setattr(Api, "send", send)
    account.scale_in("a")

    account.run(5)

    assert account.time == 31
    assert [call for call in account.calls if not call.startswith(READS)] == []


def test_nor_do_its_other_threads(account, monkeypatch):
    both, lost = Barrier(2), Event()

    def send(api, method, resource, *rest, _send=Api.send):
        reply = _send(api, method, resource, *rest)
        if method != "GET":
            account.calls.append(method)
        elif resource.startswith("/api/v1/nodes/") and not lost.is_set():
            if both.wait(10) == 0:
                account.clock.advance_to(at(31))
                lease = account.store.get(Lease, "drain/training")
                account.store.put(
                    replace(lease, generation=lease.generation + 1, held_until=at(61))
                )
                lost.set()
            lost.wait(10)
            time.sleep(0.3 if resource.endswith(last) else 0)  # until the other has been stopped
        return reply

    account.add_group("web", "a", "b")
    account.deploy()
    last = max(account.ids, key=account.ids.get)
    for name in "ab":
        placement = account.store.get(Placement, account.ids[name])
        account.store.put(with_order(new_drain(placement), voluntary_order(at(0))))
    monkeypatch.setattr(Api, "send", send)

    account.sweep()

    assert lost.is_set()
    assert "PATCH" not in account.calls


@pytest.mark.parametrize(
    ("dies_before", "indexed", "replaced_at"),
    [
        ("workflows.leases.try_for", True, 20),
        ("workflows.leases._watch", True, 30),
        ("handlers.drain.locate", False, 20),
    ],
    ids=["lease", "watchdog", "search"],
)
@pytest.mark.thorough
def test_a_worker_that_dies_as_it_starts_is_replaced_within_the_notice(
    account, monkeypatch, dies_before, indexed, replaced_at
):
    def die(*_):
        monkeypatch.undo()
        raise MemoryError

    account.expects_errors = True
    account.add_group("web", "a")
    account.add_pod("app", "a")
    account.deploy(sweep=indexed)
    monkeypatch.setattr(f"holdover.{dies_before}", die)
    account.send("spot-interruption-warning", "a")

    account.run(31)

    assert account.stopped() == {"app": replaced_at}


@pytest.mark.parametrize("kept_by", ["budget", "annotation"])
@pytest.mark.parametrize("dies_at", [pytest.param(76, marks=pytest.mark.thorough), LAST_CALL])
def test_a_worker_that_dies_near_a_last_call_costs_the_pod_only_seconds_of_its_grace(
    account, monkeypatch, kept_by, dies_at
):
    def send(api, *request, _send=Api.send):
        if account.time >= dies_at:
            monkeypatch.undo()
            raise MemoryError
        return _send(api, *request)

    account.expects_errors = True
    account.add_group("web", "a")
    if kept_by == "budget":
        account.add_stuck_pod("db", "a", grace=30, stops=24)
    else:
        account.add_pod("db", "a", grace=30, stops=24, annotations={DO_NOT_DISRUPT: "true"})
    account.deploy()
    monkeypatch.setattr(Api, "send", send)
    account.send("spot-interruption-warning", "a")

    account.run(119)

    assert account.stack.handler_errors == 1
    assert LAST_CALL + 24 <= account.stopped()["db"] <= LAST_CALL + 24 + 6


def test_a_server_that_is_slow_throughout_never_costs_the_worker_its_lease(account, monkeypatch):
    def send(api, method, resource, *rest, _send=Api.send):
        if "/eviction" in resource:
            account.clock.advance_to(account.clock.now() + seconds(7))
        return _send(api, method, resource, *rest)

    def keep(turn, _keep=Turn.keep):
        lapses.append(turn.has_run_out())
        _keep(turn)

    lapses = []
    account.add_group("web", "a")
    account.add_stuck_pod("db", "a", stops=5)
    account.deploy()
    monkeypatch.setattr(Api, "send", send)
    monkeypatch.setattr(Turn, "keep", keep)
    account.send("spot-interruption-warning", "a")

    account.run(119)

    assert "db" in account.stopped()
    assert set(lapses) == {False}


@pytest.mark.thorough
@pytest.mark.parametrize("slow_at", [46, 56, 66, 76])
def test_a_queue_that_hangs_does_not_make_a_live_worker_miss_a_last_call(
    account, outages, monkeypatch, slow_at
):
    def send(api, *request, _send=Api.send):
        if slow_at <= account.time and not was_slow:
            was_slow.append(account.clock.advance_to(account.clock.now() + seconds(2.1)))
        return _send(api, *request)

    was_slow = []
    outages.of_aws("sqs.SendMessage", slow_at, 100, hung=True)
    account.add_group("web", "a")
    account.add_pod("db", "a", grace=30, stops=24, annotations={DO_NOT_DISRUPT: "true"})
    account.deploy()
    monkeypatch.setattr(Api, "send", send)
    account.send("spot-interruption-warning", "a")

    account.run(119)

    assert was_slow
    assert account.stopped() == {"db": LAST_CALL + 24}
