"""The bubblewrap command line. The sandbox starts empty, and only what is named here is put in."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

MOUNT_POINT = "/workspace"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Not all of /etc: it holds keys, which root can read.
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "os-release"),
    *("protocols", "services", "mime.types", "fonts", "python3*", "java*", "perl", "maven/m2.conf"),
    *("ssl/certs", "ssl/openssl.cnf", "ssl/cert.pem", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
)
_ETC_FOR_NETWORK = ("resolv.conf", "pip.conf")


def find_bubblewrap() -> str | None:
    return shutil.which("bwrap")


def bubblewrap_command(
    folder: Path,
    scratch: Path,
    *,
    readable: Sequence[Path],
    hidden: Sequence[Path],
    network: bool,
    mounts: Sequence[str] = (),
    start_in: str = "/",
) -> list[str]:
    program = find_bubblewrap() or "bwrap"
    return [
        *(program, "--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"),
        *(["--disable-userns"] if "--disable-userns" in _help_of(program) else []),
        *(["--share-net"] if network else []),
        *("--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"),
        *("--bind", str(scratch), "/tmp", "--bind", str(scratch), "/dev/shm"),
        *_etc_mounts(network),
        *_folder_mounts(readable, hidden, mounts),
        *("--bind", str(folder), MOUNT_POINT, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", start_in),
    ]


@cache
def _help_of(program: str) -> str:
    return subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout


@cache
def _etc_mounts(network: bool) -> list[str]:
    patterns = (*_ETC, *(_ETC_FOR_NETWORK if network else ()))
    paths = [str(path) for pattern in patterns for path in sorted(Path("/etc").glob(pattern))]
    return [word for path in paths for word in ("--ro-bind-try", path, path)]


def _folder_mounts(readable: Sequence[Path], hidden: Sequence[Path], mounts: Sequence[str]) -> Iterator[str]:
    """A hidden folder inside a visible one is covered with an empty one. Outer folders are mounted first."""
    system = [path for path in map(Path, _SYSTEM) if path.exists()]
    for link in filter(Path.is_symlink, system):
        yield from ("--symlink", str(link.readlink()), str(link))
    visible = [*(path for path in system if not path.is_symlink()), *readable]
    # Where each would show: a visible folder may be reached through a link.
    covered = {
        shown / path.relative_to(shown.resolve())
        for path in hidden
        for shown in visible
        if path.is_dir() and shown.resolve() in path.parents
    }
    # The way to a mount point must not lie in the scratch folder, where a command could turn it into a link.
    covered |= {Path(*path.parts[:3]) for path in readable if path.is_relative_to("/tmp")}
    covered.difference_update(visible)
    for path in sorted({*visible, *covered}):
        yield from ("--tmpfs", str(path)) if path in covered else ("--ro-bind", str(path), str(path))
    yield from mounts
    for path in sorted(covered):
        yield from ("--remount-ro", str(path))
