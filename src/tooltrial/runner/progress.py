"""What a run tells whoever is watching."""

from pathlib import Path
from typing import TYPE_CHECKING

from tooltrial.records.run_folder import Result
from tooltrial.records.trial import ToolCall, Trial

if TYPE_CHECKING:
    from tooltrial.runner.planning.plan import Plan
    from tooltrial.runner.run import Run


class Progress:
    """Ignores everything; a display overrides what it shows."""

    def planned(self, plan: "Plan") -> None: ...

    def notice(self, text: str) -> None: ...

    def warning(self, text: str) -> None: ...

    def started(self, trials: int) -> None:
        """Set-up is over, and this many trials are to run."""

    def call(self, trial: Trial, call: ToolCall) -> None:
        """Told as a call starts (still `unfinished`), and as it ends."""

    def finished(self, result: Result) -> None:
        """The trial is on disk."""

    def ended(self, run: "Run | None", folder: Path | None) -> None:
        """Also after a stop. No folder when no trial had finished, and no run when its reports could not be written."""
