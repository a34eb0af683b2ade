"""python -m benchmarks.tuning [--runs N] [--seed N]

How often tune claims a proven gain where wording makes no difference, and where it does. The split, GEPA's search, the
rewriting, the held-out run's folder and the verdict are tune's own; only the model's grades and texts are drawn.
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tooltrial.authoring.tuning.outcome import ORIGINAL, TUNED, claim_of
from tooltrial.authoring.tuning.search import Search
from tooltrial.authoring.tuning.split import split_tasks
from tooltrial.authoring.tuning.wording import Wording
from tooltrial.eval_functions.statistics.intervals import ALPHA, wilson
from tooltrial.records.arm import Arm, ArmInfo
from tooltrial.records.experiment import Experiment
from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.run_info import RunInfo
from tooltrial.records.run_writer import RunWriter
from tooltrial.records.score import CORRECT_ANS, Score, ScoreSheet
from tooltrial.records.task import Task
from tooltrial.records.tools import ServerInfo, ToolDefinition
from tooltrial.records.trial import Trial
from tooltrial.report.summary.build import summarise

ROUNDS = 10
TOOLS = [ToolDefinition(name=name, server="s", description="Old.", input_schema={}) for name in ("find", "list", "sum")]
WORDING = Wording(ArmInfo(arm=Arm(name="mcp"), servers=[ServerInfo(name="s", instructions="")], tools=TOOLS))


class Scenario(NamedTuple):
    tasks: int
    cluster_size: int = 1
    """The tasks of a cluster are right or wrong together."""
    lost: float = 0.0
    """The chance that a wrong trial on new texts is lost, which would flatter them if it were merely left out."""
    gain: float = 0.0


NO_DIFFERENCE = {
    "50 tasks": Scenario(50),
    "100 tasks": Scenario(100),
    "100 tasks in clusters of 4": Scenario(100, cluster_size=4),
    "100 tasks, half of the new texts' failures lost": Scenario(100, lost=0.5),
}
REAL_GAIN = {"100 tasks, and new texts gain 35 points": Scenario(100, gain=0.35)}


class DrawnLab:
    """Each wording has its own luck on each cluster and keeps it, as a greedy model does: it can be overfitted."""

    def __init__(self, scenario, seed):
        self._scenario, self._chance = scenario, random.Random(seed)
        self._draws = {}

    def result(self, changes, task, arm="mcp"):
        draw = self._draws.setdefault((*changes.items(), task.cluster), self._chance.random())
        is_right = draw < 0.5 + (self._scenario.gain if changes else 0)
        is_lost = bool(changes) and not is_right and self._chance.random() < self._scenario.lost
        trial = Trial(task_id=task.id, arm=arm, model="drawn", end="outage" if is_lost else "answered", answer="so")
        return Result(task, trial, {} if is_lost else {CORRECT_ANS: Score(value=is_right)})

    async def evaluate(self, texts, tasks):
        changes = WORDING.changes(texts)
        return [self.result(changes, task) for task in tasks]

    async def write(self, prompt):
        return "New " + "".join(self._chance.choices("bcdfghjklm", k=8))


async def tune_once(scenario, seed):
    """The outcome: "proven", "unproven", or "nothing found" where no held-out task ran."""
    tasks = [
        Task(id=str(n), question="Well?", expected=True, tool=TOOLS[n % 3].name, cluster=n // scenario.cluster_size)
        for n in range(scenario.tasks)
    ]
    split, lab = split_tasks(tasks, seed), DrawnLab(scenario, seed)
    search = Search(WORDING, split.learn, split.choose, lab, lambda text: None)
    await search.run(ROUNDS, seed)
    if not search.best:
        return "nothing found"
    arms = {ORIGINAL: {}, TUNED: search.best}
    infos = [ArmInfo(arm=Arm(name=name, backend="mcp", model="drawn")) for name in arms]
    info = RunInfo(
        env="custom", experiment=Experiment(baseline=ORIGINAL), arms=infos, planned_trials=2 * len(split.held_out)
    )
    with tempfile.TemporaryDirectory() as folder:
        with RunWriter(folder) as writer:
            writer.start(info, split.held_out)
            for task, arm in product(split.held_out, arms):
                result = lab.result(arms[arm], task, arm)
                writer.add_trial(result.trial)
                writer.add_scores(
                    ScoreSheet(trial_id=result.trial.id, **result.trial.key._asdict(), scores=result.scores)
                )
        return "proven" if claim_of(summarise(RunFolder(Path(folder)))).is_proven else "unproven"


def simulate(scenario, runs, seed=0):
    async def outcomes():
        return Counter([await tune_once(scenario, seed * runs + run) for run in range(runs)])

    return asyncio.run(outcomes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| scenario | runs | reached a verdict | proven | 95% interval |\n|---|---|---|---|---|")
    worst = 0.0
    for number, (name, scenario) in enumerate((NO_DIFFERENCE | REAL_GAIN).items()):
        found = simulate(scenario, options.runs, options.seed * 10 + number)
        rate, judged = found["proven"] / options.runs, options.runs - found["nothing found"]
        low, high = wilson(rate, options.runs)
        print(f"| {name} | {options.runs} | {judged} | {found['proven']} ({rate:.1%}) | {low:.1%} to {high:.1%} |")
        worst = max(worst, rate if name in NO_DIFFERENCE else 0)
    raise SystemExit(worst > ALPHA)


if __name__ == "__main__":
    main()
