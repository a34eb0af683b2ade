"""Each promise of the sandbox. Where one could hold by accident, the same command is shown to work without it."""

import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

import tooltrial
from tests.workspace.support import processes_named
from tooltrial.envs.workspace.settings import WorkspaceSettings
from tooltrial.system.sandbox import SandboxError

pytestmark = pytest.mark.anyio


@pytest.fixture
def run(folders):
    folder = folders / "mine"
    folder.mkdir()

    async def run(command, seconds=60, network=False, **settings):
        return await WorkspaceSettings.parse(settings).sandbox_in(folder).run(command, seconds, network=network)

    run.folder = folder
    return run


def python(code):
    return f"python3 -c {shlex.quote(code)}"


async def test_a_command_writes_in_the_workspace_and_reports_both_streams(run):
    outcome = await run("echo kept > a.txt; pwd; echo problem >&2; exit 3")
    assert (outcome.output, outcome.status) == ("/workspace\nproblem\n", 3)
    assert (run.folder / "a.txt").read_text() == "kept\n"


async def test_nothing_outside_the_workspace_is_written(run, tmp_path, folders):
    shown = tmp_path / "shown"
    shown.mkdir()
    (shown / "file").write_text("as it was")
    command = f"cat {shown}/file; echo changed > {shown}/file; echo new > {tmp_path}/new; echo new > ../new"
    assert "as it was" in (await run(command, readable=str(shown))).output
    assert (shown / "file").read_text() == "as it was"
    assert not (tmp_path / "new").exists()
    assert list(folders.iterdir()) == [run.folder]
    await run(command, sandbox="none")
    assert (shown / "file").read_text() == "changed\n"


async def test_the_way_to_a_readable_folder_cannot_be_moved(run):
    with tempfile.TemporaryDirectory(dir="/tmp") as outer:
        Path(outer, "inner").mkdir()
        assert "busy" in (await run(f"mv {outer} /tmp/moved", readable=f"{outer}/inner")).output


async def test_only_the_workspace_and_a_private_scratch_folder_are_writable(run):
    listing = 'for folder in / /usr /etc /dev /tmp /workspace; do test -w "$folder" && echo "$folder"; done'
    assert (await run(listing)).output.split() == ["/tmp", "/workspace"]
    assert "CapEff:\t0000000000000000" in (await run("cat /proc/self/status")).output


async def test_home_the_current_folder_and_other_trials_are_not_seen(run, tmp_path_factory, folders, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    (folders / "other").mkdir()
    files = [home / "key", Path.cwd() / "tasks", folders / "other/work"]
    for file in files:
        file.write_text("private\n")
    command = f"cat {shlex.join(map(str, files))}"
    assert (await run(command, sandbox="none")).output == "private\n" * 3
    assert "private" not in (await run(command)).output
    around = await run(f"{command}; ls {home.parent}", readable=str(home.parent))
    assert home.name in around.output.split()
    assert "private" not in around.output


async def test_the_bundled_solutions_are_hidden_inside_a_readable_folder(run):
    package = Path(tooltrial.__file__).resolve().parent
    outcome = await run(f"ls -A {package}", readable=str(package.parent))
    assert (outcome.output, outcome.status) == ("", 0)


@pytest.mark.parametrize("settings", [{}, {"sandbox": "none"}, {"wrapper": "env"}])
async def test_no_variable_of_ours_is_passed_on(run, monkeypatch, settings):
    monkeypatch.setenv("SOME_API_KEY", "made-up-value")
    output = (await run("env", **settings)).output
    assert "PATH=" in output
    assert "made-up-value" not in output


async def test_no_process_of_ours_is_seen(run):
    assert len((await run("echo /proc/[0-9]*")).output.split()) == 2


async def test_a_listener_is_reached_only_by_a_setup(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        command = python(f"import socket; socket.create_connection({listener.getsockname()})")
        assert "ConnectionRefusedError" in (await run(command)).output
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert (await run(command, network=True)).status == 0
        listener.accept()[0].close()


async def test_time_is_bounded_and_no_process_is_left(run):
    outcome = await run("echo begun; setsid sleep 601.1 & sleep 601.1", seconds=3)
    assert (outcome.output, outcome.status, outcome.stopped) == ("begun\n", None, "after 3 s")
    assert not processes_named("601.1")


@pytest.mark.parametrize("settings", [{}, {"sandbox": "none"}, {"wrapper": "env"}])
async def test_a_background_process_ends_with_its_command(run, settings):
    name = f"602.{len(str(settings))}"
    assert (await run(f"sleep {name} & echo over", **settings)).status == 0
    assert not processes_named(name)


async def test_memory_is_bounded_for_one_process_and_for_all_together(run):
    assert "MemoryError" in (await run(python("b'x' * 200_000_000"), memory_mb="100")).output
    holds = python("import time; held = b'x' * 50_000_000; time.sleep(100)")
    outcome = await run(f"{holds} & {holds} & {holds} & wait", memory_mb="100")
    assert outcome.stopped == "for using more than 100 MB of memory"


async def test_processes_output_and_file_size_are_bounded(run, monkeypatch):
    monkeypatch.setattr("tooltrial.system.sandbox.process.MAX_PROCESSES", 10)
    assert (await run("for n in $(seq 20); do sleep 100 & done; wait")).stopped == "for running more than 10 processes"
    assert (await run("yes")).stopped == "for printing more than 32 MB"
    assert (await run("truncate -s 3G sparse")).status != 0
    assert (run.folder / "sparse").stat().st_size == 0


async def test_a_readable_virtual_environment_runs(run):
    outcome = await run(python("import sys, pytest; print(sys.prefix)"), readable=sys.prefix)
    assert outcome.output == f"{Path(sys.prefix).resolve()}\n"


async def test_a_wrapper_gets_the_folder_and_one_that_fails_is_no_result(run):
    assert (await run("echo $SEEN", wrapper="env 'SEEN=in {workspace}'")).output == f"in {run.folder}\n"
    with pytest.raises(SandboxError, match="status 7 at its start: no image"):
        await run("true", wrapper="sh -c 'echo no image; exit 7'")
