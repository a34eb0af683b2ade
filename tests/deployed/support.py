import subprocess
import sys
from contextlib import contextmanager, suppress

import tooltrial
from tests.support.fixtures import ROOT
from tests.support.scripts import by_question, call, say, steps

EXAMPLE = ROOT / "examples" / "deployed_agent"


def _then_repeat(lookup):
    return steps(lookup, lambda request: say(f"The answer is {request.tool_results[-1]}."))


SHOP_SCRIPT = by_question(
    {
        "1001": _then_repeat(call("order_status", order_id=1001)),
        "1002": _then_repeat(call("order_status", order_id=1002)),
        "kettles": _then_repeat(call("units_in_stock", product="kettle")),
        "mugs": _then_repeat(call("order_status", order_id="mug")),
    }
)
"""Right on three of the example's four tasks."""


def results_of(agent, *tasks, **settings):
    """Each task is a question whose answer is 42, or a task's fields."""
    fields = [{"question": task, "expected": 42} if isinstance(task, str) else task for task in tasks or ["6 * 7?"]]
    numbered = [tooltrial.Task(id=str(number), **task) for number, task in enumerate(fields, start=1)]
    return list(tooltrial.run(tooltrial.Experiment(agent=agent, tasks=numbered, **settings)).results())


def trial_of(agent, *tasks, **settings):
    return results_of(agent, *tasks, **settings)[0].trial


def failed_trial_of(agent, **settings):
    """A run in which every trial is lost raises, but stores them."""
    with suppress(tooltrial.RunError):
        results_of(agent, run_dir="run", **settings)
    return next(tooltrial.open_run("run").results()).trial


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([sys.executable, *map(str, command)], text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()
