"""Whether a group's ladder would work if it were needed now."""

from collections.abc import Iterator

from holdover.adapters.aws import preflight
from holdover.adapters.aws.clients import AWS_ERRORS
from holdover.adapters.kube.api import KubeError
from holdover.adapters.services import Services
from holdover.decisions.handover import hindrances, ladder
from holdover.decisions.handover.notices import job_outlook
from holdover.decisions.handover.notices.moves import scale_down_warning
from holdover.decisions.handover.standbys import mismatches
from holdover.decisions.handover.view import View
from holdover.decisions.notices.wording import count, moment
from holdover.model.jobs import JobSurvey
from holdover.model.keys import GroupKey
from holdover.model.options import Option, PassedOver
from holdover.model.probes import Finding
from holdover.workflows.handover.access import look_at
from holdover.workflows.handover.checkup import check_launch, survey_jobs

ACCESS_FIX = (
    "Mend any failure of its cluster first. If AWS denies the call, look for a permissions "
    "boundary or a service control policy that forbids it."
)
_QUOTA_FIX = "Ask for more vCPUs in Service Quotas. Instances in a block do not use that quota."
_TWIN_FIX = "Give it the group's labels, taints and zones: `holdover standby` prints such a twin."
# By the words that `check_launch` uses.
_LAUNCH_CHECKS = {
    "dry run": (
        "dry run",
        "If it is not authorized, list the template's node role under `permissions.nodeRoles`. "
        "Otherwise mend the launch template, or change the rung's `instanceTypes`.",
    ),
    "quota": ("vCPU quota", _QUOTA_FIX),
    "": ("zones", "Choose another instance type, or give the group a subnet in another zone."),
}
_DENIALS = ("UnauthorizedOperation", "AccessDenied")


def subject_of(key: str) -> str:
    kind, cluster, name = GroupKey.parse(key)
    return f"{kind} {name} in {cluster}" if cluster else f"{kind} {name}"


def probe_group(services: Services, key: str) -> list[Finding]:
    subject = subject_of(key)
    try:
        services.check_pause()
        view = look_at(services, key)
        # A group on Spot gets no readiness report, so this is where its gang is warned.
        gang = view.members if view and view.config.gang else ()
        survey = survey_jobs(services, view, gang) if view else JobSurvey()
    except (KubeError, *AWS_ERRORS) as error:
        return [Finding(subject, "group", "failed", str(error), ACCESS_FIX)]
    if view is None:
        return [Finding(subject, "group", "skipped", "it is gone")]
    mode = "observe" if services.config.observes(key) else "act"
    return [
        Finding(subject, "group", "ok", f"{count(len(view.members), 'node')}, mode {mode}"),
        *_ladder(services, view, subject),
        *(Finding(subject, "standby", "warning", line, _TWIN_FIX) for line in mismatches(view)),
        *(
            Finding(subject, "group", "warning", one.problem, one.fix)
            for one in (*hindrances.of(view), *job_outlook.hindrances(view, survey))
        ),
        *_scheduled_actions(view, subject),
    ]


def _ladder(services: Services, view: View, subject: str) -> Iterator[Finding]:
    if not view.config.fallback:
        return
    if view.group.hands_off:
        fix = "List the group as its owner's kind of group, or take away its `fallback`."
        yield Finding(subject, "ladder", "failed", f"not used: {view.group.hands_off}", fix)
        return
    nodes, cap = max(len(view.members), 1), view.config.max_fallback_nodes or 0
    if cap < nodes:
        detail = f"`maxFallbackNodes` allows only {cap} of its {nodes} nodes"
        yield Finding(subject, "ladder", "warning", detail, "Raise it, if all must be replaced.")
    offers = list(ladder.offers(view))
    # One option of each rung: a gang has one for each zone, and they share a template and quota.
    firsts = {one.rank: one for one in reversed(offers) if isinstance(one, Option)}
    for offer in offers:
        if isinstance(offer, PassedOver):
            yield _skipped(view, subject, offer, is_fatal=not firsts)
        elif offer is firsts[offer.rank]:
            yield from _launch(services, view, subject, offer, min(nodes, cap))


def _skipped(view: View, subject: str, skipped: PassedOver, *, is_fatal: bool) -> Finding:
    option = skipped.option
    detail = f"{_rung(option)} would be skipped: {skipped.reason}"
    if option.standby and option.standby not in view.seen.standbys:
        fix = "Correct the rung's name, or create the group: `holdover standby` prints one."
        return Finding(subject, "standby", "failed", detail, fix)
    if is_fatal:
        fix = (
            "No rung can take over now. Mend this one, or add one that does not need a reservation."
        )
        return Finding(subject, "ladder", "failed", detail, fix)
    fix = "Mend the rung, unless it is meant for a reservation that is yet to come."
    return Finding(subject, "ladder", "warning", detail, fix)


def _launch(
    services: Services, view: View, subject: str, option: Option, nodes: int
) -> Iterator[Finding]:
    rung = _rung(option)
    yield Finding(subject, "standby" if option.standby else "ladder", "ok", f"{rung} can be tried")
    reserved = option.market == "reservation"
    if option.standby:
        yield from () if reserved else _standby_quota(services, view, subject, option, nodes)
        return
    unknown: list[str] = []
    # A reservation may not have begun, but an on-demand copy needs the same rights.
    tried = Option(rank=option.rank, market="on-demand") if reserved else option
    result = check_launch(services, view, tried, nodes, unknown)
    for text in (*result.passed, *result.problems, *unknown):
        check, fix = next(found for words, found in _LAUNCH_CHECKS.items() if words in text)
        if reserved and check != "dry run":
            continue
        if text in result.problems or any(denial in text for denial in _DENIALS):
            yield Finding(subject, check, "failed", f"{rung}: {text}", fix)
        else:
            yield Finding(subject, check, "skipped" if text in unknown else "ok", f"{rung}: {text}")


def _standby_quota(
    services: Services, view: View, subject: str, option: Option, nodes: int
) -> Iterator[Finding]:
    """A standby is usually empty, so it is taken to launch what the group runs."""
    running = (member.instance.type for member in view.members)
    instance_type, rung = next(running, view.seen.own_template.get("InstanceType")), _rung(option)
    if instance_type is None:
        return
    try:
        spot = option.market == "spot"
        room = preflight.nodes_within_quota(services.clients, instance_type, spot=spot)
    except AWS_ERRORS as error:
        yield Finding(subject, "vCPU quota", "skipped", f"{rung}: {error}")
        return
    if room is not None:
        detail = f"{rung}: the vCPU quota has room for {room} {instance_type}, of {nodes} needed"
        if room < nodes:
            yield Finding(subject, "vCPU quota", "failed", detail, _QUOTA_FIX)
        else:
            yield Finding(subject, "vCPU quota", "ok", detail)


def _scheduled_actions(view: View, subject: str) -> Iterator[Finding]:
    emptying = [one for one in view.group.scheduled if one.empties and one.at > view.now]
    if not emptying:
        yield Finding(subject, "scheduled actions", "ok", "none empties the group")
    for action in emptying:
        if action.by_eks:
            detail = f"EKS empties the group at {moment(action.at)}, and Holdover drains it first"
            yield Finding(subject, "scheduled actions", "ok", detail)
        else:
            detail = f"{action.name} would remove fallback nodes too"
            fix = scale_down_warning(view, action)
            yield Finding(subject, "scheduled actions", "warning", detail, fix)


def _rung(option: Option) -> str:
    return f"rung {option.rank} ({option})"
