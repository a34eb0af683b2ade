"""Arms in which another maker's coding agent takes the place of ours."""

from collections.abc import Iterable
from pathlib import Path

from tooltrial.agents.base import AGENTS
from tooltrial.agents.coding.arm_files import digest_of, read_files
from tooltrial.envs.base import Env
from tooltrial.records.arm import Arm, names_coding_agent
from tooltrial.records.experiment import AgentSpec, ArmSpec, Experiment
from tooltrial.runner.planning.experiment_file import NO_EXAMPLES
from tooltrial.system.errors import InputError

_NOT_OURS_TO_SET = ("model", "temperature", "max_output_tokens")
_READS_ANYWHERE = (
    "Codex's commands can read any file that you can, also the tasks with their answers and your servers' data. "
    "Read its built-in calls before you trust a verdict, or turn them off with `builtin_tools: false`."
)


def coding_agent_of(spec: ArmSpec, experiment: Experiment) -> str | None:
    """The run's coding agent is every arm's, unless the arm names an agent of its own."""
    agent = spec.agent or experiment.agent
    target = agent.target if isinstance(agent, AgentSpec) else agent
    if target is None or not names_coding_agent(target):
        return None
    if isinstance(agent, AgentSpec) and agent != AgentSpec(target=target):
        raise InputError(f"The agent {target} takes none of a deployed agent's settings: give only its name.")
    return target


def with_coding_agent(arm: Arm, spec: ArmSpec, experiment: Experiment, env: Env) -> Arm:
    """It keeps the tools and the prompt. The program has no place for an env's examples."""
    if (target := coding_agent_of(spec, experiment)) is None:
        if given := [name for name in ("builtin_tools", "files", "path") if getattr(spec, name) not in (None, {}, [])]:
            raise InputError(f"The arm '{arm.name}' sets {given[0]}, which only a coding agent has.")
        return arm
    unusable = [name for name in _NOT_OURS_TO_SET if getattr(experiment, name) is not None]
    unusable += ["few_shot"] * ((spec.few_shot or experiment.few_shot) not in (None, NO_EXAMPLES))
    if unusable:
        raise InputError(f"In the arm '{arm.name}', {unusable[0]} does not go with the agent {target}.")
    if arm.backend == "native" or arm.holds_objects:
        raise InputError(f"The agent {target} reaches tools only over MCP, so it cannot be in the arm '{arm.name}'.")
    if arm.first_turn_only or arm.model_options:
        raise InputError(f"The arm '{arm.name}' of this env needs our own agent, and cannot run on {target}.")
    name, colon, command = target.partition(":")
    options = {"command": command} if colon else {}
    switches = {"builtin_tools": False} if spec.builtin_tools is False else {}
    changes = {"agent": name, "agent_options": options | switches | _additions(spec), "examples": []}
    return env.for_coding_agent(arm.model_copy(update=changes))


def _additions(spec: ArmSpec) -> dict[str, object]:
    """With a digest of the files, so that a run does not resume on a changed skill."""
    files = {target: str(Path(source).absolute()) for target, source in spec.files.items()}
    path = [str(Path(folder).resolve()) for folder in spec.path]
    for folder in path:
        if ":" in folder or not Path(folder).is_dir():
            raise InputError(f"path: {folder} must be a folder of programs, with no colon in its name.")
    added = {"files": files, "files_digest": files and digest_of(read_files(files)), "path": path}
    return {name: value for name, value in added.items() if value}


def reach_warnings(arms: Iterable[Arm], env_name: str) -> list[str]:
    """Only the workspace env has a sandbox."""
    has_shell = any(arm.agent == "codex" and arm.agent_options.get("builtin_tools", True) for arm in arms)
    return [_READS_ANYWHERE] if has_shell and env_name != "workspace" else []


def refuse_unfit_model(arm: Arm) -> None:
    """The agent knows which providers and settings it can use. Making one starts nothing."""
    if arm.is_coding:
        AGENTS.get(arm.agent)(arm)
