"""A cluster with the simulated Kueue, and two nodes that a queued Job of two workers fills."""

from datetime import timedelta

import msgspec

from holdover.model.config import Config
from holdover_blueprint.rbac import access_objects
from holdover_cli.kubeconfig.files import open_cluster
from holdover_sandbox.kube.cluster import wait_until
from holdover_sandbox.kube.pods import app_of, is_ready, node_of
from holdover_sandbox.owners import jobs, kueue
from holdover_sandbox.owners.owner import Surroundings
from tests.support.bench import START, Stage

GANG = {
    "mode": "act",
    "clusters": [{"name": "c"}],
    "groups": [{"autoScalingGroup": "g", "cluster": "c", "gang": True}],
}
ONE_FLAVOR = (kueue.Flavor("any", 16),)
TWO_FLAVORS = tuple(kueue.Flavor(age, 16, {"age": age}) for age in ("old", "new"))
OLD = {"i-0": "old-0", "i-1": "old-1"}


class Queueing(Stage):
    def __init__(self, plane, *names, flavors=ONE_FLAVOR):
        super().__init__(plane)
        around = Surroundings(None, None, plane, self.clock, self.journal, START)
        self.kueue = kueue.Kueue(kueue.Section((kueue.ClusterQueue("gpus", flavors),)), around)
        queued = tuple(jobs.Job(name, 2, queue="gpus", gpus=8) for name in names)
        self.jobs = jobs.Jobs(queued, around)
        self.holdover = open_cluster(plane.holdover_kubeconfig, None)
        self._add_nodes("old")
        self.kueue.add_capacity()
        self.jobs.add_objects()
        self.wait()

    def grant(self, *, kueues_rights=True):
        role, _ = access_objects(msgspec.convert(GANG, Config))
        kept = (one for one in role["rules"] if kueues_rights or "kueue" not in one["apiGroups"][0])
        self.admin.patch("ClusterRole", "holdover", {"rules": list(kept)})
        asked = {"group": "batch", "resource": "jobs", "verb": "patch"}
        url = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

        def allowed():
            review = self.holdover.api.create(url, {"spec": {"resourceAttributes": asked}}, dict)
            return review["status"]["allowed"]

        wait_until(lambda: None if allowed() else "the role is not in force")

    def replace_nodes(self):
        for name in OLD.values():
            self.admin.patch("Node", name, {"spec": {"unschedulable": True}})
        self._add_nodes("new")

    def set(self, kind, name, **spec):
        self.admin.patch(kind, name, {"spec": spec})
        self.wait()

    def wait(self):
        """Until no controller or kubelet has more to do."""
        quiet = self.clock.now() + timedelta(seconds=30)
        while True:
            wait_until(lambda: self.jobs.unsettled(self.admin.settle()))
            self.kubelet.see_all((snapshot := self.admin.settle()).pods)
            tasks = self.kubelet.take_due()
            for task in tasks:
                task()
            if tasks or self.kueue.step(snapshot) or self.kueue.reconcile(snapshot):
                continue
            due = min(filter(None, (self.kubelet.next_due(), self.kueue.next_due())))
            if due > quiet:
                return
            self.clock.advance_to(due)

    def running(self):
        """Each job that has Ready pods, and whether those are on the old nodes or the new."""
        return {(app_of(p), node_of(p)[:3]) for p in self.admin.list("Pod") if is_ready(p)}

    def failures(self, name):
        return self.admin.get("Job", name)["status"].get("failed", 0)

    def _add_nodes(self, age):
        for number in range(2):
            self.admin.add_node(f"{age}-{number}", gpus=8, labels={"age": age})
