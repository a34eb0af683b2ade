"""Spells `--mcp-config NAME=FILE` and `--tools NAME=FILE` out as named arms."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tooltrial.envs.base import Env
from tooltrial.records.conditions import STRATEGIES
from tooltrial.records.experiment import ArmSpec, Experiment
from tooltrial.records.task import Task
from tooltrial.records.versions import versions_in
from tooltrial.runner.planning.arms import user_servers
from tooltrial.runner.planning.coding_arms import coding_agent_of
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.python_files import neighbours_of


def with_version_arms(experiment: Experiment, env: Env, tasks: Sequence[Task]) -> Experiment:
    """The same experiment, as it would be written with an arm for each version."""
    key = "tools" if versions_in(experiment.tools) else "mcp_config"
    if not (versions := versions_in(getattr(experiment, key))):
        return experiment
    if key == "tools" and experiment.mcp_config is not None:
        raise InputError("--tools NAME=FILE gives the mcp arms, so it does not go with --mcp-config.")
    if experiment.agent and not coding_agent_of(ArmSpec(), experiment):
        raise InputError("A deployed agent brings its own tools, so --agent does not go with versions (NAME=FILE).")
    rest, chosen = experiment.model_copy(update={key: None}), experiment.arms
    if chosen is None:
        first = ArmSpec.model_validate({key: next(iter(versions.values()))})
        usual = env.default_arms(user_servers(rest, first), tasks)
        native = ["native"] if rest.tools and not rest.agent else []
        control = ["none"] if rest.agent else [name for name in usual if name == env.control]
        chosen = ["mcp", *native, *control]
    specs = chosen if isinstance(chosen, dict) else dict.fromkeys(chosen)
    arms = [arm for name, spec in specs.items() for arm in _arms_for(name, spec or ArmSpec(), key, versions, env)]
    if len(dict(arms)) < len(arms) or len(specs) < len(chosen):
        raise InputError("Name each arm once. `mcp` stands for every version.")
    _refuse_mixed_modules(Path(str(spec.tools)).resolve() for _, spec in arms if spec.like == "native" and spec.tools)
    places = {f"mcp:{version}": place for place, version in enumerate(versions)}
    arms.sort(key=lambda arm: places.get(arm[0], len(places)))  # the order of --arms must not turn a gate round
    return rest.model_copy(update={"arms": dict(arms)})


def _refuse_mixed_modules(native_files: Iterable[Path]) -> None:
    folders: dict[str, Path] = {}
    for file in native_files:
        for name in sorted(neighbours_of(file)):
            if folders.setdefault(name, file.parent) != file.parent:
                raise InputError(
                    f"Two versions each import their own '{name}', and in one process both would get the same. "
                    "Compare them over MCP: --arms mcp."
                )


def _arms_for(name: str, spec: ArmSpec, key: str, versions: dict[str, str], env: Env) -> Iterator[tuple[str, ArmSpec]]:
    """An arm that offers the tools and names no version stands for one arm on each."""
    family, _, version = (spec.like or name).partition(":")
    takes_none = family in ("none", env.control) or (family == "native" and key == "mcp_config")
    is_deployed = spec.agent and not coding_agent_of(spec, Experiment())
    if takes_none or is_deployed or spec.tools or spec.mcp_config:
        yield name, spec
        return
    if version and version not in versions:
        hint = did_you_mean(version, versions)
        raise InputError(f"The arm '{name}' names no version.{hint} There are: {', '.join(versions)}.")
    is_own_name = spec != ArmSpec() and not spec.like and family not in ("native", *STRATEGIES)
    for one in [version] if version else versions:
        changes = {"like": "mcp" if is_own_name else family, key: versions[one]}
        yield name if version else f"{name}:{one}", spec.model_copy(update=changes)
