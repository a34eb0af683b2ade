"""Scorers that burn 50 ms of CPU."""

import time


def burns(task, trial):
    until = time.thread_time() + 0.05
    while time.thread_time() < until:
        sum(range(1000))
    return True


async def burns_async(task, trial):
    return burns(task, trial)
