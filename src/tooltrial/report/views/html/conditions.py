"""The arms against the number of tools, what their searches found, and how they came through injected faults."""

from collections import Counter
from collections.abc import Callable

from tooltrial.eval_functions.statistics.intervals import Interval
from tooltrial.records.conditions import DISTRACTORS
from tooltrial.records.score import TOOL_SELECTION
from tooltrial.report import numbers
from tooltrial.report.summary.model import OUTCOME_LABELS, ArmSummary, CurvePoint, Summary
from tooltrial.report.views.html import filters, tables
from tooltrial.report.views.html.tables import Cell, Row, Table, arm_name, figure, heads, link, words

_Measure = Callable[[ArmSummary, CurvePoint], tuple[float | None, Interval | None]]
_UNFOLDED_ROWS = 12


def curves(summary: Summary) -> list[Table]:
    def selection(arm: ArmSummary, _: CurvePoint) -> tuple[float | None, Interval | None]:
        rate = arm.scores.get(TOOL_SELECTION)
        return (rate.mean, rate.ci) if rate else (None, None)

    return [
        _curve(summary, "Accuracy", "percent", lambda arm, _: (arm.accuracy, arm.accuracy_ci), filters.GRADED),
        _curve(summary, "Tool selection", "percent", selection, ("scored", TOOL_SELECTION)),
        _curve(summary, "Tokens", "count", lambda _, point: (point.tokens, point.tokens_ci), filters.METERED),
    ]


def _curve(summary: Summary, title: str, unit: str, measure: _Measure, shown: filters.Filter) -> Table:
    write = numbers.percent if unit == "percent" else numbers.count
    all_known = all(point.tools for points in summary.curves.values() for point in points)
    label, rows, lines = "Tools" if all_known else "Distractors", [], []
    for number, (name, points) in enumerate(summary.curves.items()):
        colour, drawn = tables.numbered_colour(number), []
        for point in points:
            (value, bounds), size = measure(summary.arms[point.arm], point), point.tools if all_known else None
            if value is not None:
                target, x = link(None, ("arm", point.arm), shown), size or point.distractors
                cell = figure(write(value), target, numbers.interval(bounds, write) if bounds else "")
                rows.append(Row([Cell(point.arm, style="words", swatch=colour), Cell(numbers.count(x)), cell]))
                drawn.append({"x": x, "y": value, "bounds": bounds or (value, value), "href": target and target.href})
        lines += [{"name": name, "colour": colour, "points": drawn}] * bool(drawn)
    means = "Means over the trials that were answered and scored. " * (unit == "count")
    return Table(
        f"{title} against the number of {label.lower()}",
        f"{means}Bars are 95% intervals. The tasks are shared, so the paired verdicts say more than overlaps do.",
        [words("Arm"), *heads(label, title)],
        rows,
        chart={"kind": "lines", "lines": lines, "unit": unit, "label": label},
    )


def distractors(summary: Summary) -> Table:
    by_arm = {
        name: Counter({use.tool or "": use.calls for use in arm.tools if use.server == DISTRACTORS})
        for name, arm in summary.arms.items()
    }
    by_arm = {name: calls for name, calls in by_arm.items() if calls}
    rows = []
    for tool, _ in sum(by_arm.values(), Counter[str]()).most_common():
        called = filters.compound("tool", DISTRACTORS, tool)
        cells = [tables.count(calls[tool], ("arm", name), called, noun="call") for name, calls in by_arm.items()]
        rows.append(Row([Cell(tool, style="words code"), *cells]))
    head = [words("Distractor"), *(tables.arm_head(name, summary) for name in by_arm)]
    return Table("Distractors that drew calls", "Each such call got an error.", head, rows, fold=_UNFOLDED_ROWS)


def searches(summary: Summary) -> Table:
    counts = {name: dict(arm.search) for name, arm in summary.arms.items() if arm.search}
    caption = "Of the trials whose task names a tool: what had become of that tool by the first call."
    return _outcomes("What the search found", caption, "search", counts, summary)


def faults(summary: Summary) -> Table:
    counts = {name: arm.faults.model_dump(exclude={"met"}) for name, arm in summary.arms.items() if arm.faults}
    caption = (
        "Of the graded trials that met one. Misled: it gave a wrong answer as if it were right. "
        "Extra tokens are a mean, over the same trial without faults."
    )
    table = _outcomes("Injected faults", caption, "fault", counts, summary)
    table.head.append(Cell("Extra tokens"))
    for row, name in zip(table.rows, counts, strict=False):
        row.cells.append(figure(numbers.signed(summary.arms[name].fault_extra_tokens, numbers.count), None))
    return table


def _outcomes(title: str, caption: str, key: str, counts: dict[str, dict[str, int]], summary: Summary) -> Table:
    rows = []
    for name, sizes in counts.items():
        whole = sum(sizes.values())
        cells = [
            figure(numbers.percent(size / whole if whole else None), link(size, ("arm", name), (key, end)), f"{size:,}")
            for end, size in sizes.items()
        ]
        rows.append(Row([arm_name(name, summary), Cell(numbers.count(whole)), *cells]))
    labels = [OUTCOME_LABELS[end].capitalize() for end in next(iter(counts.values()), ())]
    return Table(title, caption, [words("Arm"), *heads("Trials", *labels)], rows)
