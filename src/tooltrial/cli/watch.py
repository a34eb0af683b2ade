"""`tooltrial watch`."""

from pathlib import Path
from typing import Any

import click

from tooltrial.cli.gate_options import _limits
from tooltrial.cli.options import config_option, experiment_from, scoring_options


@click.command("watch")
@click.option(
    "--run-dir",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Where the trials are stored. A folder of an earlier watch is continued.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=4318, metavar="N", help="Default: 4318; 0 takes any.")
@click.option("--host", default="127.0.0.1", metavar="HOST", help="Default: 127.0.0.1. Any other needs a token.")
@click.option("--token", envvar="TOOLTRIAL_WATCH_TOKEN", show_envvar=True, help="The bearer token that senders need.")
@scoring_options
@click.option("--sample", type=float, default=1.0, metavar="SHARE", help="The share of trials to score. Default: 1.")
@click.option("--settle", type=float, default=10.0, metavar="S", help="Quiet seconds that end a trace. Default: 10.")
@click.option(
    "--alert-under",
    multiple=True,
    metavar="METRIC=VALUE",
    callback=_limits,
    help="Alert when the metric's rolling mean is lower; repeatable.",
)
@click.option("--window", type=click.IntRange(1, 1000), default=50, metavar="N", help="Scores per mean. Default: 50.")
@click.option("--webhook", envvar="TOOLTRIAL_WEBHOOK", show_envvar=True, metavar="URL", help="Where to post alerts.")
@config_option
def command(**options: Any) -> None:
    """Receive an agent's production traces over OTLP/HTTP, store them as trials, score them, and alert."""
    from tooltrial.system.extras import require_extra

    require_extra("otel", "opentelemetry.proto", "google.rpc", purpose="`tooltrial watch`")
    from tooltrial.cli.display import Notices
    from tooltrial.cli.signals import run_until_signal
    from tooltrial.online.settings import WatchSettings
    from tooltrial.online.watch import watch

    own = {name: options.pop(name) for name in WatchSettings.__dataclass_fields__ if name in options}
    run_until_signal(watch(WatchSettings(experiment=experiment_from(options), **own), Notices()))
