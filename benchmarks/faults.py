"""python -m benchmarks.faults [--rounds N]

Two equal arms go through the real command while accidents befall one of them, and the run is then resumed. No accident
may become a verdict, and a server that is really broken must. The model is scripted, and everything is on loopback.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import tooltrial
from tests.support.lookup_server import RemoteLookup, stdio_entry
from tests.support.openai_server import OpenAIServer
from tests.support.scripts import call, http_error, say

ACCIDENTS = ["refusals", "stalls", "crashes", "busy", "token", "scorer", "password", "rival"]
MIXES = ["stalls+crashes+scorer", "stalls+busy+rival", "token+refusals+password"]
BROKEN = ["always crashes", "always 503"]
SLOW_SCORER = "import time\ndef burn(task, trial):\n    end = time.thread_time() + 0.05\n"
SLOW_SCORER += "    while time.thread_time() < end: pass\n    return True"


class Outcome(NamedTuple):
    status: int
    verdicts: set[str]
    """Of the scores, before the run was resumed."""
    differing: list[tuple[str, str]]
    """Trials whose grade, after the resume, is not a clean run's; a crash's own task is left aside."""


class World:
    def __init__(self, accidents, seed, tasks):
        chance = random.Random(seed)
        self.accidents = set(accidents.split("+"))
        self.keys = [f"k{number}" for number in range(tasks)]
        self.unlucky = chance.sample(self.keys, tasks // 5 if accidents in BROKEN else 3)
        self.stalling = set(chance.sample(self.keys, 3))
        self.once = dict(zip(chance.sample(self.keys, 3), (429, 503, 404), strict=True))
        self.knows = {}
        for key in self.keys:  # the arms are equal, but one task in ten is a toss-up for each
            usually, is_toss_up = chance.random() < 0.9, chance.random() < 0.1
            self.knows |= {(key, arm): chance.random() < 0.5 if is_toss_up else usually for arm in "ab"}
        self.calls = count(1)

    def model(self, request):
        key, arm = request.question, request.body["model"]
        if arm == "b" and "refusals" in self.accidents:
            return http_error(400, "Zorp is not enabled for this key.")
        if arm == "b" and "stalls" in self.accidents and key in self.stalling:
            self.stalling.remove(key)
            return say("late", delay=600)
        if not request.turn:
            return call(request.tools[0], key=key)
        return "It is Postgres." if self.knows[key, arm] and request.tool_results == ["found"] else "It is Oracle."

    def refuse(self, key, headers):
        if "token" in self.accidents and headers["Authorization"] == "Bearer first-token-1" and next(self.calls) > 10:
            return 401
        if "always 503" in self.accidents and key in self.unlucky:
            return 503
        return self.once.pop(key, None) if "busy" in self.accidents else None


def simulate(accidents, concurrency, seed, tasks=60):
    world = World(accidents, seed, tasks)
    crashes = bool(world.accidents & {"crashes", "always crashes"})
    remote = RemoteLookup(world.refuse, name="forecast" if "rival" in world.accidents else "lookup")
    with OpenAIServer(world.model, record=False) as model, remote, tempfile.TemporaryDirectory() as name:
        folder, over_http = Path(name), {"url": remote.url, "headers": {"Authorization": "Bearer ${TOKEN}"}}
        files = {
            "a.json": {"mcpServers": {"s": stdio_entry()}},
            "postgres.json": {"mcpServers": {"s": stdio_entry("read-only", *world.unlucky) if crashes else over_http}},
            "tasks.json": [
                {"id": key, "question": key, "expected": "postgres", "tool": "lookup"} for key in world.keys
            ],
            "study.yaml": {
                "arms": {
                    "a": {"mcp_config": "a.json", "model_id": "openai:a"},
                    "b": {"mcp_config": "postgres.json", "model_id": "openai:b"},
                },
                "tasks": "tasks.json",
                "timeout": 4 if "stalls" in world.accidents else 300,
                "metrics": ["slow.py:burn"] if "scorer" in world.accidents else [],
            },
        }
        for file, content in files.items():
            (folder / file).write_text(json.dumps(content))
        (folder / "slow.py").write_text(SLOW_SCORER)
        environment = os.environ | model.env | ({"POSTGRES_PASSWORD": "postgres"} if "password" in accidents else {})

        def command(token, *flags):
            words = [sys.executable, "-m", "tooltrial", "--benchmark", "--run-dir=run", f"--concurrency={concurrency}"]
            done = subprocess.run([*words, *flags], cwd=folder, env=environment | {"TOKEN": token}, capture_output=True)
            assert done.returncode in (0, 3), done.stderr.decode()
            return done.returncode

        status = command("first-token-1", "--config=study.yaml")
        summary = tooltrial.open_run(folder / "run").summary
        verdicts = {one.verdict for one in summary.comparisons if "accuracy" in one.metric}
        if status or any(arm.lost for arm in summary.arms.values()):
            world.accidents &= set(BROKEN)
            command("second-token-2", "--resume")
        results = tooltrial.open_run(folder / "run").results()
        grades = {(one.task.id, one.trial.arm): one.scores["correct_ans"].value for one in results}
    own = {(key, "b") for key in world.unlucky if crashes or accidents in BROKEN}
    return Outcome(status, verdicts, [key for key in world.knows.keys() - own if grades.get(key) != world.knows[key]])


def main(rounds):
    seeds, totals = count(), Counter()
    print("| what befalls one arm | runs | stopped | better or worse | equal to a clean run after --resume |")
    print("|---|---|---|---|---|")
    for accidents in ["nothing", *ACCIDENTS, *MIXES, *BROKEN]:
        outcomes = [simulate(accidents, at_once, next(seeds)) for at_once, _ in product((1, 8, 32), range(rounds))]
        stopped, clean = sum(bool(one.status) for one in outcomes), sum(not one.differing for one in outcomes)
        called = sum(bool(one.verdicts & {"better", "worse"}) for one in outcomes)
        print(f"| {accidents} | {len(outcomes)} | {stopped} | {called} | {clean} |", flush=True)
        if accidents in (*ACCIDENTS, *MIXES):
            totals.update(runs=len(outcomes), called=called, clean=clean)
    print(
        f"\nUnder accidents, {totals['called']} of {totals['runs']} runs gave a verdict; {totals['clean']} ended clean."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=2)
    main(parser.parse_args().rounds)
