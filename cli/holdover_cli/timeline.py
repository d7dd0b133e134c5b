"""Shows a rehearsal as it plays, with like lines folded into one."""

import re
import textwrap
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from holdover.decisions.notices.wording import count, listing
from holdover.model.duration import format_duration
from holdover_sandbox.journal import Entry

if TYPE_CHECKING:
    from holdover_sandbox.rehearsal.play import Outcome

# Lines wait this long, in the scenario's time, for others like them.
_FOLDING_TIME = timedelta(seconds=90)
_NARROWEST = 30
_RUN_OVER = "  "
_COLOURS = {
    "AWS": "yellow",
    "Holdover": "green",
    "Cluster": "blue",
    "Message": "magenta",
    "Scenario": "cyan",
}


class Timeline:
    """Prints a rehearsal's journal entries as they come."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._held: dict[tuple[str, ...], list[Entry]] = {}

    def add(self, entry: Entry) -> None:
        likeness = entry.many or re.sub(r"\bi-[0-9a-f]+", "", entry.text)
        key = (entry.actor, likeness, entry.detail or "", entry.severity or "")
        if self._held:
            since = self._held[key][-1] if key in self._held else next(iter(self._held.values()))[0]
            if entry.at - since.at > _FOLDING_TIME:
                self.flush()
        self._held.setdefault(key, []).append(entry)

    def flush(self) -> None:
        for entries in self._held.values():
            self._print(entries)
        self._held.clear()

    def end(self, outcome: "Outcome") -> None:
        self.flush()
        score, write = outcome.score, partial(print_beside, self._console, Text())
        nodes = ", ".join(f"{number} {kind}" for kind, number in score.nodes.items()) or "none"
        self._console.print()
        write(Text(f"Nodes at the end: {nodes}. Node-hours: {score.node_hours:g}."))
        downtime = f"Replica-minutes lost: {score.replica_minutes_lost:.10g}. "
        downtime += f"Workloads down: {score.workloads_down}. "
        write(Text(f"{downtime}Budgets broken: {score.budgets_broken}."))
        if score.job_minutes_stopped:
            write(Text(f"Job-minutes stopped: {score.job_minutes_stopped:g}."))
        for failure in outcome.failures:
            write(Text(f"  {failure}", "red"))
        counts = f"{count(score.pods_moved, 'pod')} moved, {score.pods_killed} killed, "
        counts += f"{score.pods_pending} pending"
        if score.pods_cut_short:
            counts += f"; {score.pods_cut_short} ran out of grace while stopping"
        if outcome.suspended_jobs:
            counts += f"; still suspended: {listing(outcome.suspended_jobs)}"
        verdict = ("Passed", "bold green") if outcome.passed else ("Failed", "bold red")
        write(Text.assemble(verdict, ": ", (counts, "bold")))

    def _print(self, entries: list[Entry]) -> None:
        first = entries[0]
        text = Text()
        if first.severity:
            text.append(f"[{first.severity}] ", "bold red" if first.trouble else "bold")
        text.append(_folded(entries), "red" if first.trouble else "")
        if (span := entries[-1].at - first.at) >= timedelta(seconds=1):
            text.append(f", over {format_duration(span)}", "dim")
        if first.detail:
            text.append(f"\n{first.detail.strip()}", "dim")
        margin = Text.assemble(
            (f"{first.at:%H:%M:%S} ", "dim"),
            (f"{first.actor:9}", f"bold {_COLOURS[first.actor]}"),
        )
        print_beside(self._console, margin, text)


def print_beside(console: Console, margin: Text, text: Text) -> None:
    """Wraps the text to the right of the margin. What runs over is indented, and ids stay whole."""
    width = max(console.width - len(margin), _NARROWEST)
    for paragraph in text.split():
        start, indent = 0, ""
        for line in textwrap.wrap(
            paragraph.plain,
            width,
            subsequent_indent=_RUN_OVER,
            break_long_words=False,
            break_on_hyphens=False,
            expand_tabs=False,
            replace_whitespace=False,
        ):
            words = line.removeprefix(indent)
            start = paragraph.plain.index(words, start)
            console.print(margin + indent + paragraph[start : start + len(words)], soft_wrap=True)
            start, indent, margin = start + len(words), _RUN_OVER, Text(" " * len(margin))


def _folded(entries: list[Entry]) -> str:
    first, count = entries[0], len(entries)
    if count == 1:
        return first.text
    if all(entry.text == first.text for entry in entries):
        return f"{first.text} ({count} times)"
    if first.many:
        return first.many.replace("#", str(count), 1)
    return f"{first.text} (+{count - 1} more)"
