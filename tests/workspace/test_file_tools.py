import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltrial.servers.workspace.folder import File, Folder
from tooltrial.servers.workspace.tools import Tools, ToolSettings
from tooltrial.system.sandbox import Sandbox


@pytest.fixture
def folder(tmp_path):
    """Beside it lies a file, to which links inside it lead."""
    (tmp_path / "outside").write_text("private")
    folder = tmp_path / "work"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub/a.txt").write_text("one\ntwo\n")
    for name, target in {
        "file": "../outside",
        "up": "..",
        "far": tmp_path,
        "dangling": "../new",
        "loop": "loop",
    }.items():
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture
def tools(folder):
    return Tools(ToolSettings(sandbox=Sandbox(folder=folder), command_timeout=60, max_output=300))


@pytest.mark.parametrize(
    "path",
    ["../outside", "sub/../../outside", "{}/outside", "/workspace/../outside", "file", "far/outside", "dangling"],
)
def test_no_tool_leaves_the_folder(tools, tmp_path, path):
    path = path.format(tmp_path)
    for attempt in (
        lambda: tools.read_file(path),
        lambda: tools.list_files(path),
        lambda: tools.search_files("private", path),
        lambda: tools.write_file(path, "x"),
        lambda: tools.edit_file(path, "private", "x"),
    ):
        with pytest.raises(ValueError, match="Outside the workspace"):
            attempt()
    assert (tmp_path / "outside").read_text() == "private"
    assert not (tmp_path / "new").exists()


@given(
    steps=st.lists(st.sampled_from(["..", ".", "", "sub", "up", "far", "file", "outside", "new", "loop"]), max_size=6)
)
def test_no_path_leaves_the_folder(tools, tmp_path, steps):
    path = "./" + "/".join(steps)
    with suppress(ValueError):
        assert tools.read_file(path) != "private"
    with suppress(ValueError):
        tools.write_file(path, "x")
    assert sorted(found.name for found in tmp_path.iterdir()) == ["outside", "work"]
    assert (tmp_path / "outside").read_text() == "private"


def test_links_and_absolute_paths_that_stay_inside_work(tools, folder):
    (folder / "near").symlink_to("sub")
    (folder / "sub/as_mounted").symlink_to("/workspace/sub/a.txt")
    for path in ("near/a.txt", "sub/as_mounted", "/workspace/sub/a.txt", str(folder / "sub/a.txt"), "sub/../sub/a.txt"):
        assert tools.read_file(path) == "one\ntwo\n"


def test_listing_and_searching_follow_no_link_and_enter_no_repository(tools):
    tools.write_file(".git/config", "two")
    assert tools.list_files().split() == [".git/", "dangling", "far", "file", "loop", "sub/", "up", "sub/a.txt"]
    assert tools.search_files("private") == "No line contains it."
    assert tools.search_files("two") == tools.search_files("two", "sub/a.txt") == "sub/a.txt:2:two"


def test_what_is_no_text_file_is_refused_without_waiting(tools, folder):
    os.mkfifo(folder / "pipe")
    (folder / "image").write_bytes(b"\0\1")
    (folder / "huge").write_bytes(b"x" * 9 * 2**20)
    causes = {"pipe": "regular", "image": "text", "huge": "8 MB", "sub": "directory", "loop": "links", "no": "No such"}
    for path, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            tools.read_file(path)


def test_a_long_file_is_read_in_parts_that_leave_nothing_out(tools):
    lines = [f"line {number}" for number in range(100)]
    tools.write_file("long", "\n".join(lines))
    read, start = [], 1
    while "[cut" in (part := tools.read_file("long", start)):
        *shown, note = part.split("\n")
        read, start = [*read, *shown], int(note.rpartition("=")[2].rstrip("]"))
    assert start > 1
    assert [*read, *part.split("\n")] == lines
    assert tools.search_files("line").endswith("narrow the search]")


def test_an_edit_needs_one_match_and_keeps_the_rest_byte_for_byte(tools, folder):
    (folder / "old").write_bytes(b"caf\xe9\r\na\r\nb\r\na\r\n")
    for old, count in (("a\n", 2), ("z", 0)):
        with pytest.raises(ValueError, match=f"occurs {count} times"):
            tools.edit_file("old", old, "x")
    tools.edit_file("old", "a\nb", "c\nd")
    assert (folder / "old").read_bytes() == b"caf\xe9\r\nc\r\nd\r\na\r\n"


def test_parallel_edits_of_one_file_all_stay(tools):
    tools.write_file("shared", "".join(f"<{number}>" for number in range(50)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: tools.edit_file("shared", f"<{number}>", "."), range(50)))
    assert tools.read_file("shared") == "." * 50


@pytest.mark.parametrize("path", ["file", "up/outside", "far/outside", "dangling", "sub", "sub/a.txt/x", "twin"])
def test_a_check_file_replaces_whatever_is_in_its_way(folder, tmp_path, path):
    os.link(tmp_path / "outside", folder / "twin")
    Folder(folder).replace(path, File(b"check"))
    assert (folder / path).read_text() == "check"
    assert (folder / path).resolve() == folder / path
    assert (tmp_path / "outside").read_text() == "private"
    assert not (tmp_path / "new").exists()
