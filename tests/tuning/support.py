"""A scripted model for examples/tune: it picks the right tool only where the description tells it which that is."""

import asyncio
import re

from tests.support.fixtures import ROOT
from tests.support.scripts import call, say
from tooltrial import load_experiment
from tooltrial.authoring.tuning.rewriting import SYSTEM
from tooltrial.authoring.tuning.tuning import Tuning
from tooltrial.envs.task_files import read_tasks
from tooltrial.runner.progress import Progress

EXAMPLE = ROOT / "examples/tune"
TASKS = {task.question: task for task in read_tasks(EXAMPLE / "tasks.yaml")}
GOOD = {
    "alpha": "Gives the mass.",
    "bravo": "Gives the fee.",
    "charlie": "Gives the range.",
    "delta": "Gives the rack.",
}


def is_for_writer(request):
    return request.system == SYSTEM


def descriptions(request):
    return {tool["function"]["name"]: tool["function"].get("description") for tool in request.body["tools"]}


def good_writer(request):
    named = re.match(r"Tool: (\w+)", request.question)
    return GOOD[named[1]] if named else "Choose with care."


def agent(request):
    if request.turn:
        return say(f"Answer: {request.tool_results[-1]}")
    needed = TASKS[request.question].tool
    is_clear = descriptions(request)[needed].startswith(GOOD[needed])
    return call(needed if is_clear else "alpha", parcel=int(re.search(r"\d+", request.question)[0]))


def model(agent=agent, writer=good_writer):
    return lambda request: writer if is_for_writer(request) else agent


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def notice(self, text):
        self.lines.append(text)


def tuning_on(server, rounds=2, writer_model_id=None, **settings):
    settings = {"model_id": server.model_id, "arms": "native", "limit": 24, "run_dir": "tuning", **settings}
    return Tuning(load_experiment(EXAMPLE / "experiment.yaml", **settings), writer_model_id, rounds)


def resumed(rounds=None, **settings):
    return Tuning(load_experiment(run_dir="tuning", resume=True, **settings), None, rounds)


def finish(tuning):
    notes = Notes()
    asyncio.run(tuning.run(notes, notes))
    return notes.lines
