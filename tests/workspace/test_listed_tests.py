import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import write
from tooltrial.envs.workspace.listed_tests import command_for, files_with_tests, results_of
from tooltrial.envs.workspace.task_spec import TaskSpec
from tooltrial.eval_functions.check import CheckResult, verdict_on


def output_of(*args):
    return subprocess.run(
        [sys.executable, "-m", *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout.decode()


def test_real_pytest_output():
    source = """
        import pytest

        @pytest.mark.parametrize("text", ["a b", "c d", "c e", "x - y", "/deep/path"])
        def test_text(text):
            print("PASSED test_a.py::test_skipped")
            assert text not in ("c e", "x - y")

        def test_skipped():
            pytest.skip()

        @pytest.mark.xfail(reason="known")
        def test_known():
            assert False

        @pytest.fixture
        def breaks_afterwards():
            yield
            raise RuntimeError

        def test_teardown(breaks_afterwards):
            pass
    """
    write("test_a.py", source)
    expected = {
        **dict.fromkeys(["test_text[a b]", "test_text[a", "test_text[c d]", "test_text[/path]"], "passed"),
        **dict.fromkeys(["test_text[c", "test_text[c e]", "test_text[x - y]", "test_teardown"], "failed"),
        **dict.fromkeys(["test_skipped", "test_text", "test_absent"], "missing"),
        "test_known": "xfailed",
    }
    expected = {f"test_a.py::{name}": result for name, result in expected.items()}
    assert (
        results_of(list(expected), output_of("pytest", "-rA", "--color=yes", "--disable-plugin-autoload")) == expected
    )


def test_real_unittest_output():
    source = '''
        import unittest

        class T(unittest.TestCase):
            def test_plain(self): pass
            def test_noisy(self): print("some\\nlines", flush=True)
            def test_fails(self): self.fail()
            def test_skipped(self): self.skipTest("why")

            def test_described(self):
                """Sums add up."""

            def test_part(self):
                """One part fails."""
                with self.subTest(n=1):
                    self.fail()

            @unittest.expectedFailure
            def test_known(self): self.fail()
    '''
    write("test_a.py", source)
    expected = {
        "test_plain (test_a.T)": "passed",
        "test_plain (test_a.T.test_plain)": "passed",
        "test_noisy (test_a.T)": "passed",
        "Sums add up.": "passed",
        "test_described (test_a.T)": "passed",
        "test_fails (test_a.T)": "failed",
        "test_part (test_a.T)": "failed",
        "One part fails.": "failed",
        "test_skipped (test_a.T)": "skipped",
        "test_known (test_a.T)": "xfailed",
        "test_plain (test_a.Other)": "missing",
    }
    assert results_of(list(expected), output_of("unittest", "-v", "test_a")) == expected


def test_sympys_format():
    output = "a/test_b.py[5] \ntest_one ok\ntest_two F\ntest_three Slow w\ntest_four E\ntest_five ok          [FAIL]\n"
    names = ["test_one", "test_two", "test_three", "test_four", "test_five"]
    assert list(results_of(names, output).values()) == ["passed", "failed", "skipped", "failed", "passed"]


@given(st.dictionaries(st.from_regex(r"t\.py::test_[ab]{1,3}(\[[ab -]{1,5}\])?", fullmatch=True), st.booleans()))
def test_a_test_that_failed_never_reads_as_passed(outcomes):
    lines = [f"PASSED {name}" if passed else f"FAILED {name} - assert - 1" for name, passed in outcomes.items()]
    found = results_of(list(outcomes), "\n".join(["=== short test summary info ===", *lines]))
    assert {name: result == "passed" for name, result in found.items()} == outcomes


@given(st.text())
def test_output_that_does_not_name_a_test_does_not_pass_it(output):
    assert results_of(["t.py::test_absent"], output) == {"t.py::test_absent": "missing"}


def test_an_expected_failure_breaks_nothing_and_mends_nothing():
    assert verdict_on(CheckResult(command="", fail_to_pass={"a": "passed"}, pass_to_pass={"b": "xfailed"})).value
    assert not verdict_on(CheckResult(command="", status=0, fail_to_pass={"a": "xfailed"})).value


@pytest.mark.parametrize(
    ("repo", "test", "ending"),
    [
        ("a/b", "odd name;/test_x.py::test_y[1]", "pytest -rA 'odd name;/test_x.py'"),
        ("a/b", "test_y (pkg.test_x.Case)", "unittest -v pkg.test_x"),
        ("django/django", "test_y (auth.tests.Case.test_y)", "--parallel 1 auth.tests forms.test_new"),
        ("sympy/sympy", "test_y", "bin/test -C --verbose tests/forms/test_new.py"),
    ],
)
def test_the_usual_command_of_a_repository(repo, test, ending):
    spec = TaskSpec(repo=repo, base_commit="abc", FAIL_TO_PASS=[test, "[100%]"])
    assert spec.tests == [test]
    assert command_for(spec, "", ["tests/forms/test_new.py", "tests/forms/models.py"]).endswith(ending)


def test_a_source_file_with_a_listed_doctest_is_not_put_back():
    spec = TaskSpec(PASS_TO_PASS=["pkg/units.py::pkg.units.convert", "tests/test_units.py::test_a"])
    assert files_with_tests(spec) == {"tests/test_units.py"}
