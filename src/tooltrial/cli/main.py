"""The `tooltrial` command. Everything heavy is imported only by the command that needs it."""

import logging
import os
import sys
from functools import cache
from importlib import import_module
from typing import Any

import click

from tooltrial.cli.gate_options import gate_options
from tooltrial.cli.options import experiment_from, refuse_repeats, run_options, scoring_options, set_up_options
from tooltrial.system.collector import collect_seldom
from tooltrial.system.redaction import redact_message
from tooltrial.system.terminal import printable

INTERRUPTED = 130
# Each command's module, and its line in the help.
_COMMANDS = {
    "serve": ("servers", "Serve an env's tools, or your file's, to any MCP client."),
    "check": ("check", "Test servers, tools and tasks without spending a token."),
    "draft": ("draft", "Explore a live server, and write tasks whose labels its calls returned."),
    "tune": ("tune", "Rewrite a server's descriptions from failed traces, with a held-out verdict."),
    "login": ("login", "Log in to a remote MCP server with OAuth."),
    "report": ("stored_runs", "Rebuild a run's reports."),
    "compare": ("stored_runs", "Compare two runs, task by task."),
    "score": ("stored_runs", "Grade a stored run again."),
    "review": ("review", "Decide a run's doubtful grades yourself, blind to the arm."),
    "calibrate": ("calibrate", "Measure a grader against people's verdicts."),
    "watch": ("online", "Receive an agent's production traces, score them, and alert."),
    "promote": ("online", "Add a run's chosen trials to a task file, for a person to label."),
    "load-database": ("servers", "Load the bundled sales database into yours."),
    "import-mcpbr": ("import_mcpbr", "Convert an mcpbr config into an experiment."),
    "import-swebench": ("stored_runs", "Read the official SWE-bench harness's report as a run's scores."),
}


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        refuse_repeats(self, args)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            refuse_repeats(command, rest)
        return name, command, rest

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        defined = vars(import_module(f"tooltrial.cli.{_COMMANDS[cmd_name][0]}")).values()
        return next(value for value in defined if isinstance(value, click.Command) and value.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in _COMMANDS.items()])


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.option("--benchmark", is_flag=True, help="Run the tasks on every arm, in place of the REPL.")
@click.option("--dry-run", is_flag=True, help="Estimate the trials, tokens and cost of a run, and call no model.")
@set_up_options
@scoring_options
@run_options
@gate_options
@click.option("-v", "--verbose", is_flag=True, help="Print a line for each tool call and trial.")
@click.version_option(package_name="tooltrial")
@click.pass_context
def tooltrial(context: click.Context, /, benchmark: bool, dry_run: bool, verbose: bool, **options: Any) -> None:
    """Do these tools make the agent better, and at what cost?

    Without --benchmark or a command, talk to the agent in a REPL.
    """
    given = [name for name, value in options.items() if value not in (None, (), {})]
    if context.invoked_subcommand is not None:
        if given or benchmark or dry_run:
            raise click.UsageError(f"Put the options after '{context.invoked_subcommand}'.")
    elif dry_run:
        from tooltrial.cli.dry_run import dry_run_command

        dry_run_command(experiment_from(options))
    elif benchmark or {"resume", "replay"} & set(given):
        from tooltrial.cli.benchmark import benchmark_command

        context.exit(benchmark_command(experiment_from(options), verbose=verbose))
    else:
        from tooltrial.cli.repl import repl_command

        for_runs = {"tasks", "output", "run_dir", "repeats", "limit", "hooks", "user_model_id"}
        for_runs |= {"fail_under", "fail_over", "fail_if_worse", "max_drop"}
        if idle := sorted(for_runs & set(given)):
            raise click.UsageError(f"--{idle[0].replace('_', '-')} goes with --benchmark.")
        context.exit(repl_command(experiment_from(options)))


def main() -> None:
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    logging.root.addHandler(_Warnings())
    sys.exit(_exit_status())


class _Warnings(logging.Handler):
    """Shows our own warnings. A library's log lines repeat failures that we report, with URLs and tracebacks."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("tooltrial") or os.environ.get("TOOLTRIAL_DEBUG"):
            _warn_once(record.getMessage())


@cache  # a config is read once for each arm
def _warn_once(text: str) -> None:
    _tell(f"Warning: {text}")


def _tell(text: str) -> None:
    print(printable(redact_message(text)), file=sys.stderr)


def _exit_status() -> int:
    try:
        return int(tooltrial.main(prog_name="tooltrial", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except Exception as error:
        from tooltrial.system.errors import TooltrialError, describe

        if os.environ.get("TOOLTRIAL_DEBUG"):
            raise
        is_foreseen = isinstance(error, TooltrialError | OSError)
        hint = "" if is_foreseen else "\nThis is a fault in tooltrial; TOOLTRIAL_DEBUG=1 shows where."
        _tell(f"Error: {describe(error)}{hint}")
        return error.exit_status if isinstance(error, TooltrialError) else 3
