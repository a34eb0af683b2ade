"""Where a coding agent's program runs: a home and a folder that serve one trial."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tooltrial.agents.episode import Episode
from tooltrial.models.endpoint import Endpoint
from tooltrial.records.arm import Arm
from tooltrial.system.sandbox import new_folder, remove_folder

_WAY_OUT = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class Site:
    home: Path
    cwd: Path
    scratch: Path
    """Beside the home, since Codex does without its helper programs in a home inside TMPDIR."""
    is_confined: bool = False

    @asynccontextmanager
    async def model(self, endpoint: Endpoint) -> AsyncIterator[Endpoint]:
        """The model's endpoint as the program is to reach it."""
        yield endpoint

    @asynccontextmanager
    async def launch(
        self, command: Sequence[str], env: Mapping[str, str], ports: Sequence[int]
    ) -> AsyncIterator[tuple[Sequence[str], Mapping[str, str], Path]]:
        """The command, environment and folder to start. `ports` are ours, on loopback."""
        passed = {name: os.environ[name] for name in ("PATH", *_WAY_OUT, *_CERTIFICATES) if name in os.environ}
        direct = ",".join(filter(None, ("127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY"))))
        own = {"HOME": str(self.home), "TMPDIR": str(self.scratch), "LANG": "C.UTF-8"}
        yield command, {**passed, "NO_PROXY": direct, "no_proxy": direct, **own, **env}, self.cwd


@asynccontextmanager
async def open_site(arm: Arm, episode: Episode | None) -> AsyncIterator[Site]:
    """Without an episode, the program is only asked for its version."""
    root = new_folder()
    try:
        site = Site(root / "home", root / "work", root / "tmp")
        for folder in (site.home, site.cwd, site.scratch):
            folder.mkdir()
        yield site
    finally:
        await remove_folder(root)
