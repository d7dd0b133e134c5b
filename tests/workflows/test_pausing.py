"""What the sweep does about pauses."""

import json
from datetime import timedelta

from holdover.model.pauses import Pauses
from holdover.workflows import pausing
from tests.support.deployment import deployment

HOUR = 3600


def test_a_pause_with_no_end_reminds_daily_and_one_with_an_end_does_not():
    with deployment() as world:
        services = world.services
        pausing.pause(services, "Upgrading")
        pausing.pause(services, "", "gpu", timedelta(hours=30))
        for _ in range(10):
            world.wait(6 * HOUR)
            services.check_pause()
            pausing.look_after(services)
        pausing.resume(services)
        sent = [json.loads(one)["MessageAttributes"] for one in world.take("notify")]
        assert services.store.get(Pauses, Pauses.ID) is None
    assert [(one["kind"]["Value"], "group" in one) for one in sent] == [
        ("paused", False),
        ("paused", True),
        ("pause-reminder", False),
        ("resumed", True),
        ("pause-reminder", False),
        ("resumed", False),
    ]
