"""The kinds of job that Holdover suspends. A row gives a kind its rules, rights and docs."""

from typing import NamedTuple

_SUSPEND = "spec.suspend"
_RUN_POLICY = "spec.runPolicy.suspend"
_JOB_SET_NAME = "jobset.sigs.k8s.io/jobset-name"
_KUBEFLOW_NAME = "training.kubeflow.org/job-name"
_TRAINING_OPERATOR = "Training Operator 1.9.4"


class JobKind(NamedTuple):
    """One kind of job, and how its controller is told to suspend it."""

    kind: str
    group: str
    field: str
    pod_label: str  # holds the job's name, on each of its pods
    source: str  # the controller whose source these rules follow

    @property
    def plural(self) -> str:
        return plural(self.kind)


JOB_KINDS = (
    JobKind("Job", "batch", _SUSPEND, "batch.kubernetes.io/job-name", "Kubernetes 1.34"),
    JobKind("JobSet", "jobset.x-k8s.io", _SUSPEND, _JOB_SET_NAME, "JobSet 0.12.0"),
    # Its JobSet has its name.
    JobKind("TrainJob", "trainer.kubeflow.org", _SUSPEND, _JOB_SET_NAME, "Kubeflow Trainer 2.3.0"),
    JobKind("PyTorchJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, _TRAINING_OPERATOR),
    JobKind("TFJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, _TRAINING_OPERATOR),
    JobKind("XGBoostJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, _TRAINING_OPERATOR),
    JobKind("PaddleJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, _TRAINING_OPERATOR),
    JobKind("JAXJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, _TRAINING_OPERATOR),
    JobKind(
        "MPIJob", "kubeflow.org", _RUN_POLICY, _KUBEFLOW_NAME, f"MPI Operator, {_TRAINING_OPERATOR}"
    ),
    JobKind("RayJob", "ray.io", _SUSPEND, "ray.io/cluster", "KubeRay 1.7.0"),
)


def plural(kind: str) -> str:
    """The name of the kind's resource, in the API's paths and in roles."""
    return f"{kind.lower()}s"
