"""Intervals, tests and verdicts. The task is the unit: repeats are averaged before anything here sees them."""
