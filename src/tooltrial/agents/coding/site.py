"""Where a coding agent's program runs: a home and a folder that serve one trial, and the env's sandbox around them."""

import os
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltrial.agents.coding.arm_files import lent
from tooltrial.records.trial import NoAnswer
from tooltrial.servers.workspace.folder import File
from tooltrial.system.processes import child_process
from tooltrial.system.sandbox import Sandbox, new_folder, remove_folder
from tooltrial.system.sandbox.bubblewrap import MOUNT_POINT
from tooltrial.system.sandbox.program import OverLimit, confined_process

_WAY_OUT = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class Site:
    home: Path
    sandbox: Sandbox
    """Outside the workspace env, it is of the kind `none`."""
    programs: Sequence[Path]
    """Folders that lead its PATH."""
    is_confined: bool
    """Whether the env answers for what the program's own tools do."""

    @property
    def cwd(self) -> Path:
        """As the program sees it."""
        return Path(MOUNT_POINT) if self.sandbox.kind == "bubblewrap" else self.sandbox.folder

    def start(
        self, command: Sequence[str], env: Mapping[str, str], ports: Sequence[int], **options: Any
    ) -> AbstractAsyncContextManager[Process]:
        """`ports` are ours, on loopback: all that the program can reach from inside bubblewrap."""
        sandbox, env = self.sandbox, {"HOME": str(self.home), "LANG": "C.UTF-8", **env}
        if sandbox.kind == "bubblewrap":
            places: dict[str, Any] = {"home": self.home, "programs": self.programs, "ports": ports}
            return confined_process(sandbox, command, env, **places, **options)
        passed = {name: os.environ[name] for name in (*_WAY_OUT, *_CERTIFICATES) if name in os.environ}
        direct = ",".join(filter(None, ("127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY"))))
        environments = [sandbox.folder / ".venv"] * sandbox.has_venv + sandbox.readable
        path = [*self.programs, *(folder / "bin" for folder in environments), os.environ.get("PATH", os.defpath)]
        own = {"PATH": ":".join(map(str, path)), "TMPDIR": str(sandbox.scratch), "NO_PROXY": direct, "no_proxy": direct}
        return child_process(command, env=passed | own | env, cwd=sandbox.folder, **options)


@asynccontextmanager
async def open_site(
    sandbox: Sandbox | None = None, files: Mapping[str, File] = {}, programs: Sequence[Path] = ()
) -> AsyncIterator[Site]:
    """The scratch folder is beside the home, since Codex does without its helper programs in a home inside TMPDIR."""
    root = new_folder()
    try:
        home, work, scratch = root / "home", root / "work", root / "tmp"
        for folder in (home, work, scratch):
            folder.mkdir()
        around = (sandbox or Sandbox(kind="none", folder=work)).model_copy(update={"scratch": scratch})
        with lent(files, around.folder, home):
            yield Site(home, around, programs, is_confined=sandbox is not None)
    except OverLimit as excess:
        raise NoAnswer("step_limit", str(excess)) from None
    finally:
        await remove_folder(root)
