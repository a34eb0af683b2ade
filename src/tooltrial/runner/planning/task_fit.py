"""What a run's tasks hold that its arms will not be given."""

from collections.abc import Iterator, Sequence

from tooltrial.envs.base import Env
from tooltrial.envs.task_files.conversations import why_not_a_user
from tooltrial.envs.task_files.field_names import folded
from tooltrial.envs.task_files.state_calls import why_not_calls
from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_NOT_SHOWN = "is not shown to the model. Put what it needs into the question"
_NOT_RUN = "is not run. A task's calls are named 'setup_calls' and 'check_calls', and --hooks can tear down"
_UNUSED = {
    "names a file that the model is not given": "file_name file_path attachment attachments images image_url",
    _NOT_SHOWN: "instructions instruction evidence context choices options system system_prompt __prefix __suffix",
    "is not sent to the model. Earlier messages are a list of {role, content} named 'history', which holds only text "
    "and ends before the question": "history messages chat_history conversation",
    "stays metadata, and is not played. A conversation has no 'question', and 'turns' is a list of questions with "
    "their labels": "turns",
    "stays metadata, and is not played": "user user_scenario simulated_user",
    "stays metadata, and is not run": "setup_calls check_calls",
    _NOT_RUN: "setup setup_call checks check_call teardown teardown_calls cleanup cleanup_calls",
    "grades nothing": "assert assertions rubric __threshold __config __providerOutput",
}
_CONSEQUENCES = {folded(name): consequence for consequence, names in _UNUSED.items() for name in names.split()}
_ONLY_PROMPTFOO = ("prefix", "suffix", "threshold", "config")


def simulated_user_warnings(tasks: Sequence[Task], experiment: Experiment) -> list[str]:
    """Refuses a simulated user who has no task to play."""
    ids = [task.id for task in tasks if task.user]
    if experiment.user_model_id and tasks and not (ids or experiment.limit or experiment.replay):
        raise InputError("--user-model-id has nobody to play: no task has a 'user' that says what they want and know.")
    if experiment.user_model_id or not ids:
        return []
    more = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
    return [
        f"In task '{one_line(ids[0])}'{more}, 'user' is not played without --user-model-id. The agent is asked only "
        "the question, and is graded on its first reply, even if that is a question of its own."
    ]


def refuse_unreachable_state(tasks: Sequence[Task], arms: Sequence[Arm]) -> None:
    task = next((task for task in tasks if task.has_state_calls), None)
    for arm in arms:
        if task and arm.is_deployed and (not arm.servers or "{scratch}" in repr(arm.servers)):
            raise InputError(
                f"Task '{one_line(task.id)}' has setup_calls or check_calls, which must reach the data of the deployed "
                f"agent of the arm '{arm.name}'. Use --hooks, or its servers' --mcp-config without {{scratch}}."
            )


def unused_field_warnings(tasks: Sequence[Task], env: Env) -> Iterator[str]:
    """Metadata that probably changes what a task means."""
    holders: dict[str, list[Task]] = {}
    for task in tasks:
        for name, value in task.metadata.items():
            if _matters(name, value) and value not in (None, "", [], {}) and not _is_shown(name, task, env):
                holders.setdefault(name, []).append(task)
    for name, (first, *others) in holders.items():
        more = f" and {len(others):,} more" if others else ""
        why = why_not_calls(name, first.metadata[name]) or why_not_a_user(name, first.metadata[name])
        cause = f": {one_line(why, 300)}" if why else ""
        yield f"In task '{one_line(first.id)}'{more}, '{one_line(name)}' {_CONSEQUENCES[folded(name)]}{cause}."


def _is_shown(name: str, task: Task, env: Env) -> bool:
    return _CONSEQUENCES[folded(name)] == _NOT_SHOWN and str(task.metadata[name]).strip() in env.question(task)


def _matters(name: str, value: object) -> bool:
    if _CONSEQUENCES.get(folded(name)) == _NOT_RUN:  # only calls: the workspace env runs a command named `setup`
        return str(value).lstrip("[ \n").startswith("{")
    return folded(name) in _CONSEQUENCES and (folded(name) not in _ONLY_PROMPTFOO or name.startswith("__"))
