"""The closing table, and the comparisons beneath it. Everything is printed as text, so no markup or escape acts."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tooltrial.report import sentences
from tooltrial.report.changes.runs import RunChanges
from tooltrial.report.changes.versions import version_lists
from tooltrial.report.summary.model import Comparison, GateResult, Summary
from tooltrial.report.views.rows import Row, sections
from tooltrial.system.terminal import one_line

_VERDICT_STYLES = {"better": "bold green", "worse": "bold red", "equivalent": "bold", "undecided": "bold yellow"}
_GAP = 2
_MAX_LABEL = 28
_MAX_HEADER = 24
_MAX_SENTENCE = 2000


def print_summary(summary: Summary, console: Console) -> None:
    _print_line(console, sentences.headline(summary), "bold")
    if summary.trials:
        for pair in (pair for pair in summary.pairs if pair.versions):
            _print_findings(console, *sentences.findings(pair, summary.comparisons, summary.margin), summary.margin)
            _print_lists(console, version_lists(pair))
        for table in _tables(list(summary.arms), sections(summary), console.width):
            console.print()
            console.print(table)
        for pair in (pair for pair in summary.pairs if not pair.versions):
            _print_findings(console, *sentences.findings(pair, summary.comparisons, summary.margin), summary.margin)
    notes = list(sentences.run_notes(summary))
    if notes or summary.warnings:
        console.print()
    for note in notes:
        _print_line(console, note)
    for warning in summary.warnings:
        _print_line(console, f"Warning: {warning}", "yellow")


def print_run_changes(changes: RunChanges, console: Console) -> None:
    _print_line(console, changes.headline(), "bold")
    for arm in changes.arms:
        _print_findings(console, *changes.findings(arm), changes.margin)
        _print_lists(console, arm.task_lists())
    if notes := list(changes.notes()):
        console.print()
    for note in notes:
        _print_line(console, note)


def _print_lists(console: Console, lists: Iterable[tuple[str, Sequence[str]]]) -> None:
    for title, lines in lists:
        _print_line(console, title, indent=2)
        for line in lines:
            _print_line(console, line, indent=4)


def _print_findings(console: Console, lead: Comparison | None, lines: Sequence[str], margin: float) -> None:
    console.print()
    first = _text(lines[0])
    if lead is not None and lead.verdict is not None:
        first.stylize(_VERDICT_STYLES[lead.verdict], 0, len(_text(sentences.verdict_clause(lead, margin))))
    console.print(first, soft_wrap=not console.is_terminal)
    for line in lines[1:]:
        _print_line(console, line, indent=2)


def print_gates(gates: Sequence[GateResult], console: Console) -> None:
    if gates:
        console.print()
    for gate in gates:
        outcome, style = ("passed", "green") if gate.passed else ("failed", "bold red")
        _print_line(console, f"Gate {outcome}: {gate.message}", style)


def _print_line(console: Console, line: str, style: str = "", indent: int = 0) -> None:
    """Wrapped for a person; whole for a pipe, where someone will search for it."""
    text, lead = _text(line, style), Text(" " * indent)
    for part in text.wrap(console, max(20, console.width - indent)) if console.is_terminal else [text]:
        part.rstrip()
        console.print(lead + part, soft_wrap=True)


def _text(line: str, style: str = "") -> Text:
    return Text(one_line(line, _MAX_SENTENCE), style)


def _tables(arms: Sequence[str], rows: Sequence[Sequence[Row]], width: int) -> Iterator[Table]:
    """As many arms side by side as fit. A figure is never cut short."""
    flat = [row for section in rows for row in section]
    label_width = max((cell_len(_label(row).plain) for row in flat), default=0)
    widths = [
        max([min(cell_len(_text(arm).plain), _MAX_HEADER), *(cell_len(row.cells[column]) for row in flat)])
        for column, arm in enumerate(arms)
    ]
    columns: list[int] = []
    for column in range(len(arms)):
        if columns and label_width + sum(widths[index] + _GAP for index in [*columns, column]) > width:
            yield _table(arms, rows, columns, widths)
            columns = []
        columns.append(column)
    yield _table(arms, rows, columns, widths)


def _table(arms: Sequence[str], rows: Sequence[Sequence[Row]], columns: Sequence[int], widths: Sequence[int]) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), border_style="dim")
    table.add_column(overflow="fold")
    for column in columns:
        table.add_column(_text(arms[column]), justify="right", overflow="fold", max_width=widths[column])
    for section in rows:
        for row in section:
            style = "bold" if row.label == "Accuracy" else ""
            table.add_row(_label(row), *(Text(row.cells[column]) for column in columns), style=style)
        table.add_section()
    return table


def _label(row: Row) -> Text:
    indent = "  " if row.label.startswith("  ") else ""
    return Text(indent + one_line(row.label, _MAX_LABEL - len(indent)))
