"""What a run stores about itself."""

import hashlib
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from tooltrial.backends.mcp_config.secrets import as_stored
from tooltrial.records.arm import ArmInfo
from tooltrial.records.experiment import Experiment
from tooltrial.records.run_folder import TASKS_FILE
from tooltrial.records.run_info import HOOKS_FILE, RunInfo
from tooltrial.runner.planning.experiment_file import anchor_paths
from tooltrial.runner.running.open_arms import OpenArms
from tooltrial.system.redaction import redact_record, redact_settings

_LIBRARIES = (
    *("tooltrial", "langgraph", "langchain-core", "langchain-mcp-adapters", "mcp"),
    *("langchain-openai", "openai", "langchain-aws", "boto3", "genai-prices", "xllamacpp"),
)


def describe_run(opened: OpenArms, run_dir: Path) -> RunInfo:
    """Without secrets, just as it is stored."""
    plan = opened.plan
    settings = plan.experiment.model_dump(mode="json", exclude={"tasks"})
    tasks = run_dir / TASKS_FILE if isinstance(plan.experiment.tasks, list) else plan.experiment.tasks
    settings = anchor_paths({**settings, "tasks": tasks}, Path.cwd())
    files = {server.name: server.registry for arm in plan.arms.values() for server in arm.servers if server.registry}
    for arm in (arm for arm in plan.arms.values() if arm.is_version):  # two versions' files may have one name
        files |= {f"{arm.base_name}/{server.name}": server.registry for server in arm.servers if server.registry}
    files[HOOKS_FILE] = str(plan.experiment.hooks) if plan.hooks else ""
    return RunInfo(
        env=plan.env_name,
        experiment=Experiment.model_validate(redact_settings(settings)),
        arms=[_without_secrets(info) for info in opened.infos.values()],
        control=plan.control,
        scorers=[scorer.name for scorer in plan.grader.scorers],
        planned_trials=plan.trials,
        file_hashes={name: digest for name, file in files.items() if (digest := hash_of(Path(file)))},
        versions=library_versions(),
    )


def hash_of(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _without_secrets(info: ArmInfo) -> ArmInfo:
    arm = info.arm.model_copy(update={"servers": [as_stored(server) for server in info.arm.servers]})
    data = redact_record(info.model_copy(update={"arm": arm}).model_dump(mode="json"))
    for key in ("servers", "agent_options", "model_settings"):
        data["arm"][key] = redact_settings(data["arm"][key])
    return ArmInfo.model_validate(data)
