"""Splits a trial's latency into its parts."""

from itertools import groupby

from tooltrial.records.trial import Timing, Trial
from tooltrial.system.clock import Clock


def split_time(trial: Trial, clock: Clock, startup: float, *, sees_inside: bool) -> Timing:
    """Calls of one turn overlap, so the slowest stands for the turn. An outside agent's time has no known parts."""
    timing = Timing(latency=max(0.0, clock.elapsed), startup=startup, queued=clock.queued)
    if not sees_inside:
        return timing
    sent = (call for call in trial.calls if call.seconds is not None)
    slowest = [max(calls, key=lambda call: call.seconds or 0.0) for _, calls in groupby(sent, lambda call: call.turn)]
    round_trips = sum(call.seconds or 0.0 for call in slowest)
    timing.model = sum(turn.seconds for turn in trial.turns)
    timing.harness = max(0.0, timing.latency - timing.model - round_trips)
    if any(call.server_seconds is None for call in slowest):
        timing.tool = round_trips
    else:
        timing.tool = min(round_trips, sum(call.server_seconds or 0.0 for call in slowest))
        timing.transport = round_trips - timing.tool
    return timing
