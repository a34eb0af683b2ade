"""`tooltrial --dry-run`."""

import sys
from contextlib import redirect_stdout

from rich import box
from rich.table import Column, Table
from rich.text import Text

from tooltrial.cli.display import Notices, say, stdout_console
from tooltrial.cli.live_progress import plan_sentence
from tooltrial.cli.signals import run_until_signal
from tooltrial.records.experiment import Experiment
from tooltrial.report import numbers
from tooltrial.runner.checking.estimate import SIMULATED_TURNS, TOKENS_PER_REPLY, TOKENS_PER_RESULT, estimate
from tooltrial.runner.running.benchmark import plan_benchmark
from tooltrial.system.errors import InputError


def dry_run_command(experiment: Experiment) -> None:
    console, plan = stdout_console(), plan_benchmark(experiment)
    if plan.experiment.replay:
        raise InputError("A replay spends nothing, so there is nothing for --dry-run to estimate.")
    with redirect_stdout(sys.stderr):
        for warning in plan.warnings:
            Notices().warning(warning)
        estimates = run_until_signal(estimate(plan, Notices()))
    figures = (Column(title, justify="right") for title in ("Trials", "Input tokens", "Output tokens", "Cost"))
    table = Table(Column("Arm", overflow="fold"), *figures, box=box.SIMPLE)
    for name, arm in estimates.items():
        tokens = (arm.usage.input_tokens, arm.usage.output_tokens) if arm.usage else (None, None)
        table.add_row(Text(name), *map(numbers.count, (arm.trials, *tokens)), numbers.dollars(arm.cost_usd))
    say(console, f"The whole run would be {plan_sentence(plan)}.")
    console.print(table)
    costs = [arm.cost_usd for arm in estimates.values() if arm.cost_usd is not None]
    if len(costs) == len(estimates):
        say(console, f"About {numbers.dollars(sum(costs))} in all.", "bold")
    if plan.experiment.user_model_id:
        say(console, f"A simulated user is taken to write {SIMULATED_TURNS} messages; its own tokens are left out.")
    say(
        console,
        f"A rough estimate: it assumes each task's expected calls (else one), {TOKENS_PER_REPLY} tokens a reply and "
        f"{TOKENS_PER_RESULT} a result. It leaves out reasoning, caching, the judge, a server's own model and tools "
        "that vary by task. A run with --limit 10 measures the real figures.",
    )
