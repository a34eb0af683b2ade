"""SWE-bench's listed tests: the command that runs them, and their results in what it printed."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from tooltrial.envs.workspace.task_spec import TaskSpec
from tooltrial.eval_functions.check import PASSED, XFAILED

_FAILED, _SKIPPED, MISSING = "failed", "skipped", "missing"
_WORST_LAST = (PASSED, XFAILED, _SKIPPED, _FAILED)

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TEST_FILE = re.compile(r"test\w*\.py|\w+_tests?\.py|unittest_\w+\.py")
_PYTEST = {"PASSED": PASSED, "XFAIL": XFAILED, "SKIPPED": _SKIPPED, "FAILED": _FAILED, "ERROR": _FAILED}
_UNITTEST = {"ok": PASSED, "expected failure": XFAILED, "FAIL": _FAILED, "ERROR": _FAILED}
_UNITTEST_NAME = re.compile(r"\b(\w++) \(([\w.]++)\)")
_SYMPY = {"ok": PASSED, "f": XFAILED, "s": _SKIPPED, "w": _SKIPPED, "F": _FAILED, "E": _FAILED}
_SYMPY_LINE = re.compile(r"(test_\w+) (?:.* )?(ok|[fswFE])(?: +\[(?:OK|FAIL)\])?")
_MAX_LINE = 5000

Results = Iterator[tuple[str, str]]


def command_for(spec: TaskSpec, template: str, patched: Sequence[str]) -> str:
    """`{tests}` stands for the test files or, where tests have unittest's names, for their modules."""
    files = [path for path in patched if _TEST_FILE.fullmatch(PurePosixPath(path).name)]
    modules = [
        _plain_name(test).split("(")[1].rpartition(".")[0] for test in spec.tests if _UNITTEST_NAME.fullmatch(test)
    ]
    if spec.repo.removesuffix(".git").endswith("django/django"):
        usual = "python3 tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 {tests}"
        targets = [*modules, *(path.removeprefix("tests/").removesuffix(".py").replace("/", ".") for path in files)]
    elif spec.repo.removesuffix(".git").endswith("sympy/sympy"):
        usual, targets = "python3 bin/test -C --verbose {tests}", files
    elif modules:
        usual, targets = "python3 -m unittest -v {tests}", modules
    else:
        usual, targets = "python3 -m pytest -rA {tests}", _files_of(spec.tests) or files
    return (template or usual).replace("{tests}", shlex.join(dict.fromkeys(filter(None, targets))))


def files_with_tests(spec: TaskSpec) -> set[str]:
    """The files to put back before the check. A doctest's file is left alone: it may hold the fix."""
    named = (_UNITTEST_NAME.fullmatch(_plain_name(test)) for test in spec.tests)
    modules = {name[2].rpartition(".")[0].replace(".", "/") for name in named if name}
    paths = [*_files_of(spec.tests), *(f"{root}{module}.py" for module in modules for root in ("", "tests/"))]
    return {path for path in paths if _TEST_FILE.fullmatch(PurePosixPath(path).name)}


def results_of(tests: Sequence[str], output: str) -> dict[str, str]:
    """Each listed test's result. Where one name has several, the worst counts."""
    lines = [line[:_MAX_LINE].strip() for line in _COLOUR.sub("", output).split("\n")]
    found: dict[str, str] = {}
    for reader in (_pytest_results, _unittest_results, _sympy_results):
        for name, result in reader(lines):
            found[name] = max(result, found.get(name, PASSED), key=_WORST_LAST.index)
    return {test: found.get(_plain_name(test), MISSING) for test in tests}


def _files_of(tests: Sequence[str]) -> list[str]:
    return [test.partition("::")[0] for test in tests if "::" in test]


def _plain_name(test: str) -> str:
    """Since Python 3.11, unittest repeats the method's name after its class."""
    name = _UNITTEST_NAME.fullmatch(test)
    return f"{name[1]} ({name[2].removesuffix(f'.{name[1]}')})" if name else test


def _pytest_results(lines: Sequence[str]) -> Results:
    """Only from the closing summary, since the rest holds whatever the tests printed."""
    in_summary = False
    for line in lines:
        word, _, rest = line.partition(" ")
        if line.startswith("="):
            in_summary = "short test summary info" in line
        elif in_summary and word in _PYTEST:
            yield from ((name, _PYTEST[word]) for name in _pytest_names(rest, has_message=word != "PASSED"))


def _pytest_names(text: str, *, has_message: bool) -> Iterator[str]:
    """The name, and the shorter forms that published rows give it."""
    yield text
    if has_message:  # it follows " - ", which may be part of a parameter too
        yield from (text[: dash.start()] for dash in re.finditer(" - ", text))
    first_word = text.partition(" ")[0]
    yield first_word
    test, bracket, parameter = first_word.partition("[/")
    if bracket:
        yield f"{test}[/{parameter.rpartition('/')[2]}"


def _unittest_results(lines: Sequence[str]) -> Results:
    """A test goes by its name, and by the first line of its docstring. Its own output may precede its result."""
    running: list[str] = []
    docstrings: dict[str, str] = {}
    previous = ""
    for line in lines:
        description, dots, result = f"{line} ".partition(" ... ")
        if dots and (name := _UNITTEST_NAME.search(description)) and name.end() == len(description):
            running = [_plain_name(name[0])]
        elif dots and _UNITTEST_NAME.fullmatch(previous):
            running = [_plain_name(previous), description]
            docstrings[running[0]] = description
        elif line.startswith(("FAIL: ", "ERROR: ")) and (name := _UNITTEST_NAME.match(line.partition(" ")[2])):
            failed = _plain_name(name[0])
            yield from ((each, _FAILED) for each in (failed, docstrings.get(failed, failed)))
        if verdict := _unittest_verdict(result.strip() if dots else line):
            yield from ((each, verdict) for each in running)
            running = []
        previous = line


def _unittest_verdict(text: str) -> str | None:
    if text.startswith(("skipped '", 'skipped "')):
        return _SKIPPED
    return _FAILED if text == "unexpected success" else _UNITTEST.get(text.rpartition("... ")[2])


def _sympy_results(lines: Sequence[str]) -> Results:
    return ((match[1], _SYMPY[match[2]]) for match in map(_SYMPY_LINE.fullmatch, lines) if match)
