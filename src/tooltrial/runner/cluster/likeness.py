"""A run records the driver's versions and tools, so each worker's must be the same."""

from collections.abc import Mapping

from tooltrial.records.arm import ArmInfo
from tooltrial.report.tool_changes import describe_change, tool_changes
from tooltrial.runner.provenance import library_versions
from tooltrial.system.errors import RunError


def version_warnings(worker: str, theirs: Mapping[str, str]) -> list[str]:
    """Another version of a library is worth a warning; another tooltrial is refused."""
    ours = library_versions()
    if theirs.get("tooltrial") != ours.get("tooltrial"):
        raise RunError(
            f"The worker on {worker} has tooltrial {theirs.get('tooltrial')}, and this machine has "
            f"{ours.get('tooltrial')}. Install the same version on every node."
        )
    return [
        f"A worker has {library} {theirs[library]}, not the recorded {version}."
        for library, version in ours.items()
        if theirs.get(library, version) != version
    ]


def refuse_other_tools(worker: str, ours: Mapping[str, ArmInfo], theirs: Mapping[str, ArmInfo]) -> None:
    for name, info in ours.items():
        if theirs[name].tools != info.tools:
            change = next(map(describe_change, tool_changes(info.tools, theirs[name].tools)), "Their order differs.")
            raise RunError(f"The worker on {worker} offers other tools than this machine in the arm '{name}': {change}")
