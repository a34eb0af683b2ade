"""One trial's folder, from its making to its check."""

import stat
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from tooltrial.envs.workspace import listed_tests
from tooltrial.envs.workspace.baseline import Baseline
from tooltrial.envs.workspace.git import GitError
from tooltrial.envs.workspace.repositories import Commit, check_out
from tooltrial.envs.workspace.settings import WorkspaceSettings
from tooltrial.envs.workspace.task_spec import TaskSpec
from tooltrial.eval_functions.check import CheckResult
from tooltrial.servers.workspace.folder import File, Folder
from tooltrial.system.concurrency import in_thread
from tooltrial.system.sandbox import new_folder, remove_folder
from tooltrial.system.sandbox.process import shortened

_STORED_OUTPUT = 6000
_NOT_RUNNABLE = (126, 127)


class SetUpError(Exception):
    """The task, not the agent, is at fault."""


class Workspace:
    """Only `folder`, and a scratch folder beside it, are within the agent's reach."""

    def __init__(
        self, root: Path, task_id: str, spec: TaskSpec, settings: WorkspaceSettings, hidden: Sequence[Path]
    ) -> None:
        self.root, self.spec, self.folder = root, spec, root / "workspace"
        self.sandbox = settings.sandbox_in(self.folder, task_id=task_id, hidden=hidden)
        self.baseline = Baseline(self.folder, root / "baseline.git")
        self.is_kept = False
        self._settings = settings
        self._test_files: dict[str, File | None] = {}

    async def make(self, commit: Commit | None) -> None:
        self.folder.mkdir()
        if commit is not None:
            await check_out(commit, self.folder, self._settings.history)
        await self._put(_as_files(self.spec.files))
        if setup := self.spec.setup or self._settings.setup:
            await self._run_for_task("setup", setup, network=True)
            self.sandbox.has_venv = (self.folder / ".venv/bin").is_dir()
        await self.baseline.take(commit, self.spec.files)
        if self.spec.test_patch or self.spec.tests:  # now, so that a bad patch costs no token
            also = listed_tests.files_with_tests(self.spec)
            self._test_files = await self._patched("test_patch", self.spec.test_patch, also)

    async def solve(self) -> None:
        """Apply the gold solution."""
        if self.spec.patch:
            await self._put(await self._patched("patch", self.spec.patch, set()))
        if self.spec.solution:
            await self._run_for_task("solution", self.spec.solution, network=False)

    async def check(self) -> CheckResult:
        spec, command = self.spec, self.spec.check
        if spec.tests:
            present = [path for path, file in self._test_files.items() if file is not None]
            command = listed_tests.command_for(spec, command or self._settings.test_command, present)
        try:
            await self._put(self._test_files | _as_files(spec.check_files))
        except (PermissionError, FileNotFoundError, RecursionError) as error:  # the agent's doing, so not a lost trial
            return CheckResult(command=command, cut_short=f"could not write its files ({type(error).__name__})")
        started = time.perf_counter()
        outcome = await self.sandbox.run(command, self._settings.check_timeout)
        seconds = time.perf_counter() - started
        results = await in_thread(lambda: listed_tests.results_of(spec.tests, outcome.output)) if spec.tests else {}
        return CheckResult(
            command=command,
            status=outcome.status,
            cut_short=outcome.ending if outcome.stopped else None,
            output=shortened(outcome.output, _STORED_OUTPUT),
            seconds=seconds,
            fail_to_pass={test: results[test] for test in spec.fail_to_pass if test in results},
            pass_to_pass={test: results[test] for test in spec.pass_to_pass if test in results},
        )

    async def _put(self, files: Mapping[str, File | None]) -> None:
        def put_all() -> None:
            for path, file in files.items():
                Folder(self.folder).replace(path, file)

        await in_thread(put_all)

    async def _patched(self, field: str, patch: str, also: set[str]) -> dict[str, File | None]:
        try:
            return await self.baseline.patched(patch, also)
        except GitError as error:
            raise SetUpError(f"The task's {field} does not apply: {error}") from None

    async def _run_for_task(self, field: str, command: str, *, network: bool) -> None:
        outcome = await self.sandbox.run(command, self._settings.setup_timeout, network=network)
        if outcome.status != 0:
            raise SetUpError(f"The task's {field} {outcome.ending}. {shortened(outcome.output.strip(), 900)}".strip())


@asynccontextmanager
async def fresh_workspace(
    task_id: str, spec: TaskSpec, commit: Commit | None, settings: WorkspaceSettings, hidden: Sequence[Path]
) -> AsyncIterator[Workspace]:
    root, workspace = new_folder(), None
    try:
        workspace = Workspace(root, task_id, spec, settings, hidden)
        await workspace.make(commit)
        yield workspace
    finally:
        if workspace is None or not workspace.is_kept:
            await remove_folder(root)


def reached_no_test(result: CheckResult) -> bool:
    """As when the test runner is not installed. It may also be the agent's doing."""
    if tests := result.fail_to_pass | result.pass_to_pass:
        return set(tests.values()) == {listed_tests.MISSING}
    return result.status in _NOT_RUNNABLE


def _as_files(texts: Mapping[str, str]) -> dict[str, File | None]:
    """A script that names its interpreter is executable."""
    return {
        path: File(text.encode(errors="replace"), stat.S_IFREG | (0o755 if text.startswith("#!") else 0o644))
        for path, text in texts.items()
    }
