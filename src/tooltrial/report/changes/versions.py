"""Two versions in one run: what changed in the definitions, beside the tasks that flipped."""

from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix

from tooltrial.records.arm import ArmInfo
from tooltrial.records.run_folder import Result
from tooltrial.report import numbers
from tooltrial.report.changes.tools import describe_change
from tooltrial.report.summary.measures import TaskMeans
from tooltrial.report.summary.model import Flip, Pair, Rewording, ToolChange, VersionChanges
from tooltrial.system.terminal import one_line

_MAX_LISTED = 20
_CONTEXT, _EXCERPT = 30, 160


def version_changes(old: ArmInfo, new: ArmInfo) -> VersionChanges:
    """The flips are still to be noted."""
    before, after = _texts(old), _texts(new)
    return VersionChanges(
        reworded=[
            Rewording(subject=subject, old=text, new=after[subject])
            for subject, text in before.items()
            if after.get(subject, text) != text
        ]
    )


def note_flip(pair: Pair, results: Mapping[str, Sequence[Result]], means: Mapping[str, TaskMeans]) -> None:
    """With repeats, a task has flipped when its share of right trials has changed."""
    was, now = (means[arm].accuracy if arm in means else None for arm in (pair.baseline, pair.arm))
    if pair.versions is None or was is None or now is None or was == now:
        return
    task = results[pair.arm][0].task
    calls = [call for arm in (pair.baseline, pair.arm) for result in results[arm] for call in result.trial.calls]
    called = [change.tool for change in pair.tool_changes if any(call.is_named(change.tool) for call in calls)]
    flip = Flip(task_id=task.id, question=one_line(task.question, 70), changed_tools=called)
    (pair.versions.fixed if now > was else pair.versions.broken).append(flip)


def version_lists(pair: Pair) -> Iterator[tuple[str, list[str]]]:
    """Titles and their lines, as `compare` lists tasks."""
    if (found := pair.versions) is None:
        return
    lists = {
        "Changed tools": [f"{describe_change(change)}{_flips_with(change, found)}" for change in pair.tool_changes],
        "Reworded": [
            f'{one.subject}: "{was}" is now "{now}"' for one in found.reworded for was, now in [excerpts(one)]
        ],
        "Broken": list(map(_flip_line, found.broken)),
        "Fixed": list(map(_flip_line, found.fixed)),
    }
    for title, lines in lists.items():
        rest = [f"and {numbers.count(len(lines) - _MAX_LISTED)} more, in summary.json"] * (len(lines) > _MAX_LISTED)
        if lines:
            yield f"{title} ({numbers.count(len(lines))}):", [*lines[:_MAX_LISTED], *rest]


def excerpts(rewording: Rewording) -> list[str]:
    """The old and the new text, from just before they part."""
    start = max(0, len(commonprefix([rewording.old, rewording.new])) - _CONTEXT)  # noqa: RUF071 (these are no paths)
    return ["…" * bool(start) + one_line(text[start:], _EXCERPT) for text in (rewording.old, rewording.new)]


def calling(change: ToolChange, flips: Sequence[Flip]) -> int:
    return sum(change.tool in flip.changed_tools for flip in flips)


def _flips_with(change: ToolChange, found: VersionChanges) -> str:
    broken, fixed = calling(change, found.broken), calling(change, found.fixed)
    return f"; called in {numbers.count(broken)} broken and {numbers.count(fixed)} fixed" if broken or fixed else ""


def _flip_line(flip: Flip) -> str:
    called = f" (called {', '.join(flip.changed_tools)})" if flip.changed_tools else ""
    return f"{one_line(flip.task_id, 60)}: {flip.question}{called}"


def _texts(info: ArmInfo) -> dict[str, str]:
    texts = {"server instructions": "\n\n".join(server.instructions or "" for server in info.servers).strip()}
    for tool in info.tools:
        texts[tool.alias or tool.name] = tool.description
        for name, schema in tool.parameters.items():
            texts[f"{tool.alias or tool.name}.{name}"] = str(schema.get("description", ""))
    return texts
