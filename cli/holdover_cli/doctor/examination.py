"""Asks each function what only it can tell, and puts the answers together."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from boto3 import Session
from msgspec.structs import replace

from holdover.model import probes
from holdover.model.probes import Answer, Finding, Request
from holdover_blueprint import lambdas
from holdover_cli.deployment import find_deployment
from holdover_cli.doctor import settings
from holdover_cli.doctor.functions import Functions

_AT_ONCE = 4  # leaves room for real work in an account with a concurrency of 10
_REACH_CLUSTERS = [spec for spec in lambdas.FUNCTIONS if spec.reaches_clusters]
_REACH_MANAGEMENT = (lambdas.SWEEP, lambdas.HANDOVER)

Question = tuple[lambdas.Function, Request]


def examine(session: Session, stack: str, *, test_message: bool) -> list[Finding]:
    functions = Functions(find_deployment(session, stack))
    overview = functions.ask(lambdas.SWEEP, probes.ProbeStack())
    workers = len(overview.clusters) + len(overview.groups)
    findings = [_version(overview.environment.version)] if overview.environment else []
    findings += [*overview.findings, *settings.concurrency(functions, workers)]

    questions = _questions(overview, test_message)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        answers = list(threads.map(lambda question: functions.ask(*question), questions))
    findings += _merged(questions, answers)
    findings += settings.alarms(session, stack)
    if overview.environment:
        findings += settings.subscribers(session, overview.environment)

    subjects = list(dict.fromkeys(["stack", *(finding.subject for finding in findings)]))
    return sorted(dict.fromkeys(findings), key=lambda finding: subjects.index(finding.subject))


def _version(deployed: str) -> Finding:
    own = version("holdover")
    if deployed == own:
        return Finding("stack", "version", "ok", f"{deployed} is deployed")
    detail = f"{deployed or '0.1.0'} is deployed, and this command is {own}"
    return Finding("stack", "version", "warning", detail, "Upgrade whichever is older.")


def _questions(overview: Answer, test_message: bool) -> list[Question]:
    questions: list[Question] = []
    for cluster in overview.clusters:
        # Each role has an access entry of its own, so each function logs in.
        questions += [
            (spec, probes.ProbeCluster(cluster, management=spec in _REACH_MANAGEMENT))
            for spec in _REACH_CLUSTERS
        ]
        questions.append((lambdas.SWEEP, probes.ProbeNodes(cluster)))
    questions += [(lambdas.HANDOVER, probes.ProbeGroup(group)) for group in overview.groups]
    questions.append((lambdas.NOTIFY, probes.ProbeSlack(send=test_message)))
    if test_message:
        questions.append((lambdas.SWEEP, probes.PublishTest()))
    return questions


def _merged(questions: list[Question], answers: list[Answer]) -> list[Finding]:
    """What several functions found is said once. Where they differ, it says who found what."""
    finders: dict[Finding, list[str]] = {}
    logins: dict[tuple[str, str], set[Finding]] = {}
    for (function, request), answer in zip(questions, answers, strict=True):
        for finding in answer.findings:
            finders.setdefault(finding, []).append(function.name)
            if isinstance(request, probes.ProbeCluster):
                logins.setdefault((finding.subject, finding.check), set()).add(finding)
    return [
        replace(finding, detail=f"{', '.join(names)}: {finding.detail}")
        if len(logins.get((finding.subject, finding.check), ())) > 1
        else finding
        for finding, names in finders.items()
    ]
