"""An env's own derived files."""

from tooltrial.envs.catalog import ENVS
from tooltrial.records.run_folder import RunFolder


def export_env_files(folder: RunFolder) -> None:
    """A run whose env is not installed here still gets its other reports."""
    if folder.info.env in ENVS.names():
        ENVS.get(folder.info.env).export(folder.path)
