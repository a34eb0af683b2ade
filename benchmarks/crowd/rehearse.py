"""Plays study.yaml on a scripted model, and estimates what the local model would need. Its accuracies mean nothing.

python -m benchmarks.crowd.rehearse RUN_DIR
"""

import os
import re
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tooltrial
from tests.support.openai_server import OpenAIServer
from tests.support.scripts import call
from tooltrial.agents.react import ReactAgent
from tooltrial.envs.task_files import read_tasks
from tooltrial.models.local.tool_prompt import prompted_start, prompted_turns
from tooltrial.records.run_folder import RunFolder

HERE = Path(__file__).parent
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
READ, WRITTEN, PER_MESSAGE = 20, 6, 5
"""Tokens a second, and the tokens that frame a message."""
PARAMETERS = {"power": ("base", "exponent"), "sqrt": ("x",)}


def script_for(tasks):
    """Searches if it must, calls the labelled tool, and tries once more after an error."""
    tools = {task.question: task.tool for task in tasks}

    def script(request):
        tool, numbers = tools[request.question], [*map(int, re.findall(r"\d+", request.question)), 3]
        if "search_tools" in request.tools and not request.turn:
            return call("search_tools", query=request.question)
        results = [text for text in request.tool_results if not text.startswith("You can now call")]
        if results and (len(results) > 1 or not results[-1].startswith("Error")):
            return f"The result is {results[-1]}.\nAnswer: {results[-1]}"
        if tool in ("gcd", "lcm"):
            return call(tool, numbers=numbers[:2])
        return call(tool, **dict(zip(PARAMETERS.get(tool, "ab"), numbers, strict=False)))

    return script


def estimate(folder):
    """A prefix that was met before is cached. After a new one, the whole request is read."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()

    def size(turns):
        return sum(len(tokenizer.encode(turn["content"]).ids) + PER_MESSAGE for turn in turns)

    seen, read, written, longest = set(), 0, 0, 0
    for result in folder.results():
        trial, info = result.trial, folder.info.arm(result.trial.arm)
        replies = [place for place, message in enumerate(trial.messages) if message.role == "assistant"]
        tools, held = info.first_offer, 0
        for turn, place in zip(trial.turns, replies, strict=True):
            tools, held = (turn.tools, 0) if turn.tools else (tools, held)
            start = prompted_start(ReactAgent(info.arm).prefix(tools, info.instructions))
            asked, answered = (size(prompted_turns(trial.messages[:end])) for end in (place, place + 1))
            read += size(start) * (str(start) not in seen) + asked - held
            written, held, longest = written + answered - asked, answered, max(longest, size(start) + answered)
            seen.add(str(start))
    minutes = (read / READ + written / WRITTEN) / 60
    print(f"{read:,} tokens read and {written:,} written: {minutes:.0f} minutes. The longest request has {longest:,}.")


if __name__ == "__main__":
    with OpenAIServer(script_for(read_tasks(HERE / "tasks.yaml"))) as server:
        os.environ.update(server.env)
        tooltrial.run(tooltrial.load_experiment(HERE / "study.yaml", model_id=server.model_id, run_dir=sys.argv[1]))
    estimate(RunFolder(sys.argv[1]))
