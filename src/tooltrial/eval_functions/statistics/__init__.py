"""Intervals, tests and verdicts. The unit is a task or a cluster, averaged before anything here sees it."""
