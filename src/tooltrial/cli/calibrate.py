"""`tooltrial calibrate`."""

import sys
from pathlib import Path

import click

_FILE = click.Path(path_type=Path)


@click.command("calibrate")
@click.argument("file", type=_FILE)
@click.option("--gold", type=_FILE, metavar="FILE", help="Take the golds from this file, joined on the question.")
@click.option(
    "--grader",
    "graders",
    type=click.Choice(["containment", "matcher", "judge"]),
    multiple=True,
    help="Repeatable. By default containment and matcher.",
)
@click.option("--judge-model-id", metavar="ID", help="Measure this model as the judge too.")
@click.option("--half", type=click.Choice(["tune", "test"]), help="Use one half of the questions, split by a hash.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Use a random sample of N rows.")
@click.option("--seed", type=int, default=0, metavar="N", help="For the sample.")
@click.option("--output", type=_FILE, metavar="FILE", help="Write every row, with each grader's verdict, as CSV.")
def command(
    file: Path,
    gold: Path | None,
    graders: tuple[str, ...],
    judge_model_id: str | None,
    half: str | None,
    limit: int | None,
    seed: int,
    output: Path | None,
) -> None:
    """Measure a grader against people's verdicts. FILE has rows of question, gold, answer and verdict."""
    from tooltrial.cli.calibration_output import calibration_csv, print_calibration
    from tooltrial.cli.display import Notices, stdout_console
    from tooltrial.cli.signals import run_until_signal
    from tooltrial.report.outputs import check_output_path
    from tooltrial.runner.grading.calibrate import JUDGE, calibrate, choose_rows
    from tooltrial.runner.grading.verdict_files import read_judged_answers
    from tooltrial.system.errors import InputError, RunError
    from tooltrial.system.redaction import remember_environment

    remember_environment()
    rows = choose_rows(read_judged_answers(file, gold), half=half, limit=limit, seed=seed)
    if output:
        if output.exists() and any(path and output.samefile(path) for path in (file, gold)):
            raise InputError(f"--output would overwrite {output}, which is an input.")
        check_output_path(output)
        output.parent.mkdir(parents=True, exist_ok=True)
    with click.progressbar(length=len(rows), label="Judging", file=sys.stderr, hidden=not judge_model_id) as bar:
        work = calibrate(rows, graders, judge_model_id, warn=Notices().warning, on_judged=lambda: bar.update(1))
        calibration = run_until_signal(work)
    print_calibration(calibration, stdout_console())
    if output:
        output.write_bytes(calibration_csv(calibration).encode(errors="replace"))
    asked = [score for row, score in zip(rows, calibration.scores.get(JUDGE, ()), strict=False) if row.answer.strip()]
    if asked and all(score.value is None for score in asked):
        raise RunError(f"The judge gave no verdict at all. {asked[0].reason}")
