"""The verdict, and the comparisons behind it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tooltrial.records.score import TOOL_SELECTION
from tooltrial.report import numbers, sentences
from tooltrial.report.summary.measures import ACCURACY, COST, LATENCY, TOKENS
from tooltrial.report.summary.model import Comparison, Pair, Rate, Summary
from tooltrial.report.views.html import filters, tables
from tooltrial.report.views.html.tables import AXIS, Cell, Link, Row, Table, figure, heads, link, words

_MAX_CLAIMS = 3
_VERDICTS = ("worse", "better", "equivalent", "undecided")
_SORTS = {LATENCY: [filters.SLOWEST], TOKENS: [filters.MOST_TOKENS], COST: [filters.COSTLIEST]}


@dataclass(frozen=True)
class FirstScreen:
    claims: list[tuple[str, str]]
    """Each with the figures that bear it out. The first is the headline."""
    notices: list[str]
    table: Table


def first_screen(summary: Summary) -> FirstScreen:
    """New against old comes first. Otherwise bad news does, and then good news."""
    notices = [*sentences.run_notes(summary), *summary.warnings]
    found = ((pair, sentences.findings(pair, summary.comparisons, summary.margin)[0]) for pair in summary.pairs)
    ranked = sorted(((pair, lead) for pair, lead in found if lead is not None), key=lambda led: _rank(*led))
    leads = [lead for _, lead in ranked]
    if not leads:
        return FirstScreen([(_without_comparison(summary), "")], notices, _rates(summary))
    claimed = ranked if len(leads) <= _MAX_CLAIMS else [led for led in ranked if led[0].versions][:_MAX_CLAIMS]
    claims = [_claim(*led, summary) for led in claimed] + [_tally(leads, summary)] * (len(leads) > _MAX_CLAIMS)
    return FirstScreen(claims, notices, _differences(summary, leads))


def _rank(pair: Pair, comparison: Comparison) -> tuple[bool, int]:
    return not pair.versions, _VERDICTS.index(comparison.verdict or "undecided")


def _claim(pair: Pair, lead: Comparison, summary: Summary) -> tuple[str, str]:
    clause = sentences.verdict_clause(lead, summary.margin)
    figures = sentences.comparison_sentence(lead, summary.margin).removeprefix(f"{clause}: ")
    notes = sentences.pair_notes(pair) if pair.identical_requests else ()
    return f"{clause}.", " ".join([figures[0].upper() + figures[1:], *notes])


def _tally(leads: list[Comparison], summary: Summary) -> tuple[str, str]:
    verdicts = Counter(lead.verdict for lead in leads)
    metrics = " or ".join(dict.fromkeys(sentences.metric_label(lead.metric) for lead in leads))
    parts = ", ".join(f"{size} {verdict}" for verdict, size in verdicts.items())
    apart = [sentences.verdict_clause(lead, summary.margin) for lead in leads if lead.verdict in ("worse", "better")]
    if held := sum(bool(lead.withheld) for lead in leads):
        parts += f" ({held} withheld)"
    return f"Of {len(leads)} comparisons in {metrics}: {parts}.", f"{sentences.some(apart, '; ')}." if apart else ""


def _without_comparison(summary: Summary) -> str:
    graded = {name: arm for name, arm in summary.arms.items() if arm.graded_trials}
    if not summary.trials:
        return "No trial has finished."
    if not graded:
        return f"{numbers.counted(summary.trials, 'trial')}, with no labels to grade accuracy by."
    if len(graded) > 1:
        return "No task has a score in two compared arms."
    ((name, arm),) = graded.items()
    return f"{name} is right in {numbers.percent(arm.accuracy)} of {numbers.counted(arm.graded_trials, 'trial')}."


def _rates(summary: Summary) -> Table:
    """In place of the differences, where there are none."""
    rows = []
    for name, arm in summary.arms.items():
        accuracy = Rate(mean=arm.accuracy, ci=arm.accuracy_ci, trials=arm.graded_trials)
        rates = [
            (ACCURACY, accuracy, filters.GRADED),
            *((key, rate, ("scored", key)) for key, rate in arm.scores.items()),
        ]
        for metric, rate, counted in rates:
            if rate.trials:
                target = link(rate.trials, ("arm", name), counted)
                cells = [
                    words(sentences.metric_label(metric)),
                    tables.arm_name(name, summary),
                    tables.interval_strip(rate.mean, rate.ci, tables.colour_of(name, summary), target),
                    figure(numbers.percent(rate.mean), target, numbers.interval(rate.ci, numbers.percent)),
                    figure(numbers.count(rate.trials), target),
                ]
                rows.append(Row(cells))
    head = [words("Metric"), words("Arm"), AXIS, *heads("Mean", "Trials")]
    return Table("Scores", "With 95% intervals.", head, rows, axis={"unit": "percent"}, fold=12)


def _differences(summary: Summary, leads: list[Comparison]) -> Table:
    rates = [comparison for comparison in summary.comparisons if comparison.verdict is not None]
    main = {ACCURACY, TOOL_SELECTION, *(lead.metric for lead in leads)}
    further = [comparison for comparison in rates if comparison.metric not in main]
    shown = [comparison for comparison in rates if comparison.metric in main]
    shown += [comparison for comparison in further if comparison.verdict == "worse"]
    shown.sort(key=lambda comparison: leads.index(comparison) if comparison in leads else len(leads))
    margin = numbers.plain(summary.margin * 100)
    return Table(
        "Differences",
        f"In points, on the tasks that both arms have whole, with {'anytime-valid ' * summary.anytime_valid}95% "
        f"intervals. The band is the margin of {margin} points; p is after Holm's correction. "
        "An underlined figure leads to its trials.",
        [words("Comparison"), words("Verdict"), AXIS, *heads("Difference", "Test", "Means", "Tasks")],
        [
            _difference_row(comparison, summary)
            for comparison in [*shown, *(rest for rest in further if rest.verdict != "worse")]
        ],
        axis={"unit": "points", "margin": summary.margin},
        fold=len(shown),
        notes=[
            f"{sentences.verdict_clause(found, summary.margin)}.{sentences.withheld(found)}"
            for found in shown
            if found.withheld and (found not in leads or len(leads) > _MAX_CLAIMS)
        ],
    )


def _difference_row(found: Comparison, summary: Summary) -> Row:
    paired = _tasks(found, "paired", found.pairs)
    p_value = numbers.UNKNOWN if found.p_adjusted is None else numbers.p_value(found.p_adjusted)
    needed = f"about {numbers.count(found.tasks_needed)} tasks to decide" if found.tasks_needed else ""
    note = "withheld" if found.withheld else needed
    clusters = numbers.counted(found.clusters, "cluster") if found.clusters else ""
    left_out = Cell(f"{numbers.count(found.left_out)} left out", _tasks(found, "left_out", found.left_out))
    return Row(
        [
            _pair_name(found, summary, sentences.metric_label(found.metric), clusters),
            Cell(found.verdict or "", note=Cell(note) if note else None, style=f"words verdict {found.verdict}"),
            tables.interval_strip(found.difference, found.ci, found.verdict or "", paired),
            figure(numbers.points(found.difference), paired, numbers.interval(found.ci, numbers.points)),
            figure(p_value, None),
            figure(numbers.percent(found.arm_mean), paired, f"against {numbers.percent(found.baseline_mean)}"),
            Cell(numbers.count(found.pairs), paired, left_out if found.left_out else None),
        ]
    )


def paired_counts(summary: Summary) -> Table:
    parts = {"both": "Both", "only_arm": "Only the first", "only_baseline": "Only the second", "neither": "Neither"}
    caption = "Tasks by which arm was right. Only those where the arms disagree can tell them apart."
    shown = [found for found in summary.comparisons if found.metric == ACCURACY and found.pairs]
    if summary.repeats > 1:
        parts = {"both": "Always both", "only_arm": "First ahead", "only_baseline": "Second ahead", "level": "Level"}
        parts |= {"neither": "Never right"}
    rows = []
    for found in shown:
        sizes = found.whole_tasks
        links = {part: _tasks(found, part, sizes[part]) for part in parts}
        strip = tables.stack_strip([(sizes[part] / found.pairs, part, links[part]) for part in parts])
        counts = [figure(numbers.count(sizes[part]), links[part]) for part in parts]
        rows.append(Row([_pair_name(found, summary), strip, *counts]))
    head = [words("Comparison"), Cell(style="strip"), *(Cell(name, swatch=part) for part, name in parts.items())]
    return Table("Paired counts", caption, head, rows, axis={"unit": "share"})


def overheads(summary: Summary) -> Table:
    by_key = {(found.arm, found.baseline, found.metric): found for found in summary.comparisons}
    rows = []
    for pair in summary.pairs:
        amounts = [by_key.get((pair.arm, pair.baseline, metric)) for metric in sentences.AMOUNT_FORMATS]
        if known := [found for found in amounts if found is not None]:
            most = max(found.pairs for found in known)
            rows.append(Row([_pair_name(known[0], summary), *(_amount(found, most) for found in amounts)]))
    head = [words("Comparison"), *heads(*(label.capitalize() for label, _ in sentences.AMOUNT_FORMATS.values()))]
    caption = "What the first arm takes more, or less, for each task, with 95% intervals. Latency is the median."
    return tables.without_empty_columns(Table("Overhead", caption, head, rows, notes=list(_notes(summary))))


def _amount(found: Comparison | None, most: int) -> Cell:
    if found is None:
        return figure(numbers.UNKNOWN, None)
    write = partial(numbers.signed, write=sentences.AMOUNT_FORMATS[found.metric][1])
    value, ci = sentences.typical(found)
    notes = [numbers.interval(ci, write)] if ci and write(ci[0]) != write(ci[1]) else []
    notes += [f"mean {write(found.difference)}"] * (found.median is not None)
    notes += [f"on {numbers.counted(found.pairs, 'task')}"] * (found.pairs < most)
    target = _tasks(found, "paired", found.pairs, *_SORTS.get(found.metric, []))
    return figure(write(value), target, ", ".join(notes))


def _notes(summary: Summary) -> Iterator[str]:
    for pair in summary.pairs:
        if notes := " ".join(sentences.pair_notes(pair)):
            yield f"{pair.arm} against {pair.baseline}: {notes}"


def _pair_name(found: Comparison, summary: Summary, *notes: str) -> Cell:
    """What the two names share is said once, below."""
    ours, theirs = summary.arms[found.arm], summary.arms[found.baseline]
    arm, model, baseline, baseline_model = ours.base_name, ours.model_label, theirs.base_name, theirs.model_label
    if model == baseline_model:
        name, shared = f"{arm} against {baseline}", model
    elif arm == baseline and model and baseline_model:
        name, shared = f"{model} against {baseline_model}", arm
    else:
        name, shared = f"{found.arm} against {found.baseline}", ""
    note = " · ".join(filter(None, [*notes, shared]))
    return Cell(name, note=Cell(note) if note else None, style="words pair")


def _tasks(found: Comparison, part: str, size: int | None, *further: filters.Filter) -> Link | None:
    arms = [("arm", found.arm), ("arm", found.baseline)]
    return link(size, *arms, filters.of_comparison(found, part), *further, noun="task")
