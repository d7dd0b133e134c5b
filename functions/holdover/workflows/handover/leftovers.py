"""A group that is unlisted or deleted while Holdover has something to put back."""

from holdover.adapters.aws import launch_templates
from holdover.adapters.kube.api import KubeError
from holdover.adapters.kube.kueue import Kueue
from holdover.adapters.services import Services
from holdover.adapters.telemetry import logger
from holdover.decisions.handover.notices import endings
from holdover.decisions.handover.notices.message import Message, notice
from holdover.decisions.handover.notices.stoppages import release_command
from holdover.decisions.handover.strategies import strategy_for
from holdover.decisions.notices.wording import bullets, count, restore_command
from holdover.model.handovers import Handover
from holdover.model.keys import group_name
from holdover.model.records import Claims
from holdover.model.replace import replace


def group_is_unlisted(services: Services, record: Handover) -> None:
    """The record stays whole, for `holdover restore` or for when it is listed again."""
    services.store.update(Claims(), lambda claims: claims.with_claim(record.group, None))
    record = _with_queues_released(services, record)
    key = f"unlisted/{record.pacing.last_move_at}"
    if key not in record.notified:
        lines = (
            "Holdover changes only listed groups, so its fallback nodes run on.",
            *_still_held(record),
            f"List it again, or: {restore_command(group_name(record.group))}",
        )
        title = "no longer listed, and not put back"
        message = Message("group-unlisted", "critical", title, lines, trouble="unlisted")
        _, troubles = endings.told(record.troubles, (), [message])
        _tell(
            services, replace(record, notified=(*record.notified, key), troubles=troubles), message
        )


def group_is_gone(services: Services, record: Handover) -> None:
    services.check_pause()
    if record.troubles:
        lines = ("What was wrong with it no longer matters.",)
        message = Message("trouble-ended", "info", "has been deleted", lines, ends=record.troubles)
        record = _tell(services, replace(record, troubles=()), message)
    if not record.is_open or services.config.observes(record.group):
        return
    services.store.update(Claims(), lambda claims: claims.with_claim(record.group, None))
    record = _with_queues_released(services, record)
    for name in record.undo.copies if strategy_for(record.config).is_auto_scaling_group else ():
        launch_templates.delete(services.clients.ec2, name)
    left = [f"{job} is still suspended" for job in record.undo.suspended_jobs]
    left += _still_held(record)
    for key, loan in record.undo.loans.items():
        nodes = count(len(loan.instances), "node")
        left += [f"{nodes} in standby {group_name(key)} still run"] if loan.instances else []
    if left:
        title = "deleted during a fallback"
        message = Message("group-deleted", "critical", title, tuple(bullets(left)))
        record = _tell(services, record, message)
    blank = Handover(group=record.group, config=record.config, revision=record.revision)
    services.store.put(replace(blank, history=record.history, fallback_hours=record.fallback_hours))


def _with_queues_released(services: Services, record: Handover) -> Handover:
    """Nothing else would lift these holds, and they keep every other job waiting."""
    services.check_pause()
    cluster = record.config.cluster
    may_act = services.config.cluster(cluster) and not services.config.observes(record.group)
    if not (record.undo.held_queues and may_act):
        return record
    try:
        kueue = Kueue(services.clusters.connect(cluster).api)
        for name in record.undo.held_queues:
            kueue.release(name, record.group, services.clock.now())
    except KubeError as error:  # the cluster may have gone too, and people must still be told
        logger.warning("Cannot release a ClusterQueue", reason=str(error))
        return record
    return services.store.put(replace(record, undo=replace(record.undo, held_queues={})))


def _still_held(record: Handover) -> list[str]:
    held = record.undo.held_queues
    return [f"ClusterQueue {name} may still be held: {release_command(name)}" for name in held]


def _tell(services: Services, record: Handover, message: Message) -> Handover:
    sent = notice(record, message, services.clock.now())
    stored = services.store.put(record, sent)
    services.outbox.deliver([sent])
    return stored
