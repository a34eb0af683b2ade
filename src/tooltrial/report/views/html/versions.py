"""What changed from one version to another, beside the tasks that flipped."""

from collections.abc import Iterator

from tooltrial.report import numbers
from tooltrial.report.changes.versions import calling, excerpts
from tooltrial.report.summary.model import Pair, Summary, VersionChanges
from tooltrial.report.views.html.tables import Cell, Link, Row, Table, heads, link, words

_ROWS_SHOWN = 12


def changes(summary: Summary) -> list[Table]:
    return [table for pair in summary.pairs if pair.versions for table in _tables(pair, pair.versions)]


def _tables(pair: Pair, found: VersionChanges) -> Iterator[Table]:
    between = f"From {pair.baseline} to {pair.arm}."
    tools = [
        [
            words(change.tool),
            words(", ".join(change.details) or change.kind),
            Cell(numbers.signed(change.characters, numbers.count)),
            *(Cell(numbers.count(calling(change, flips))) for flips in (found.broken, found.fixed)),
        ]
        for change in pair.tool_changes
    ]
    head = [words("Tool"), words("Change"), *heads("Characters", "Broken", "Fixed")]
    yield _table("Changed tools", f"{between} Broken and fixed count the tasks in which it was called.", head, tools)
    texts = [[*map(words, [one.subject, *excerpts(one)])] for one in found.reworded]
    yield _table("Reworded", between, [*map(words, ("Text", pair.baseline, pair.arm))], texts)
    tasks = [
        [
            Cell(flip.task_id, _both_trials(pair, flip.task_id), style="words"),
            Cell(way, style=f"words verdict {verdict}"),
            *map(words, (flip.question, ", ".join(flip.changed_tools))),
        ]
        for way, verdict, flips in (("broken", "worse", found.broken), ("fixed", "better", found.fixed))
        for flip in flips
    ]
    head = [*map(words, ("Task", "Outcome", "Question", "Changed tools that it called"))]
    yield _table("Tasks that flipped", f"{between} A single flip may be chance.", head, tasks)


def _both_trials(pair: Pair, task_id: str) -> Link | None:
    return link(None, ("arm", pair.baseline), ("arm", pair.arm), ("task", task_id))


def _table(title: str, caption: str, head: list[Cell], rows: list[list[Cell]]) -> Table:
    return Table(title, caption, head, list(map(Row, rows)), fold=_ROWS_SHOWN)
