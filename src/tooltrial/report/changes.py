"""Compares two run folders in the way that fits them."""

from tooltrial.records.run_folder import RunFolder
from tooltrial.report.run_changes import RunChanges, compare_runs
from tooltrial.report.traffic_changes import compare_traffic, is_traffic


def changes_between(old: RunFolder, new: RunFolder) -> RunChanges:
    """Task by task; production traffic shares no task, so it is compared unpaired."""
    return compare_traffic(old, new) if is_traffic(old) and is_traffic(new) else compare_runs(old, new)
