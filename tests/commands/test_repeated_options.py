"""An option that is given twice is used twice, or refused by name."""

import click
import pytest

from tooltrial.cli.main import tooltrial


def single_options():
    context = click.Context(tooltrial)
    commands = {(): tooltrial} | {
        (name,): tooltrial.get_command(context, name) for name in tooltrial.list_commands(context)
    }
    for words, command in commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not option.multiple and not option.is_flag:
                yield words, option.opts[-1]


def test_no_option_of_any_command_drops_a_value():
    options = list(single_options())
    assert len(options) > 80
    for words, name in options:
        with pytest.raises(click.UsageError, match=f"{name} was given 2 times"):
            tooltrial.main([*words, name, "1", f"{name}=2"], standalone_mode=False)


@pytest.mark.parametrize(
    ("args", "named"),
    [
        ("--benchmark --mcp-config a.json --mcp-config b.json", "--mcp-config was given 2 times"),
        ("check --env math --env search", "--env was given 2 times"),
        ("--answer-line --no-answer-line", "--answer-line/--no-answer-line was given 2 times"),
        ("--benchmark --set k=1 --set k=2", "'--set': 'k' was given twice"),
        ("score run --price m=1,2 --price m=1,3", "'--price': 'm' was given twice"),
    ],
)
def test_the_command_refuses_by_name(cli, args, named):
    assert named in cli(*args.split(), status=2).stderr


def test_the_same_value_or_flag_may_be_repeated(cli):
    twice = ["--dry-run", "-v", "--limit", "2", "--arms", "none", "--price", "m=1,2"] * 2
    assert "none" in cli("--model-id", "gpt-4o-mini", *twice).stdout
