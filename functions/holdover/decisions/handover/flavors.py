"""Where Kueue would put a gang's job when it admits it again."""

from collections.abc import Iterator

from msgspec import Struct

from holdover.decisions.handover.view import View
from holdover.model.jobs import Flavor, Job
from holdover.model.replace import replace
from holdover.model.residents import Resident


class Assignment(Struct, frozen=True, kw_only=True):
    """A flavor that a job holds quota in, with all among which its ClusterQueue chooses."""

    queue: str
    flavor: Flavor
    resources: frozenset[str]  # that the job uses of it
    choices: tuple[Flavor, ...]

    def has_quota(self, flavor: Flavor) -> bool:
        return all(flavor.has_quota.get(one) for one in self.resources)

    @property
    def candidates(self) -> list[Flavor]:
        """Those that it may get next. Kueue takes the first that has room, as its own will."""
        end = self.choices.index(self.flavor) + 1 if self.has_quota(self.flavor) else None
        return [one for one in self.choices[:end] if self.has_quota(one)]


def assignments(view: View, job: Job) -> Iterator[Assignment]:
    admission = job.admission
    if admission and admission.queue and (queue := view.seen.cluster_queues.get(admission.queue)):
        for choices in queue.resource_groups:
            for one in choices:
                if used := frozenset(key for key, name in admission.flavors if name == one.name):
                    yield Assignment(
                        queue=admission.queue, flavor=one, resources=used, choices=choices
                    )


def as_readmitted(view: View, resident: Resident) -> list[Resident]:
    """The pod as it may be after its job's resume. Its flavor's labels are in its node selector."""
    pod = resident.pod
    jobs = (one for one in view.seen.jobs if pod.workload in one.workers.workloads)
    for found in (one for job in jobs for one in assignments(view, job)):
        given = found.flavor.node_labels
        if given and given.items() <= pod.spec.node_selector.items() and found.candidates:
            own = {key: value for key, value in pod.spec.node_selector.items() if key not in given}
            specs = (replace(pod.spec, node_selector=own | c.node_labels) for c in found.candidates)
            return [replace(resident, pod=replace(pod, spec=spec)) for spec in specs]
    return [resident]
