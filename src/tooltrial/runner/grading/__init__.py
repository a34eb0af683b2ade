"""Scores trials, during a run or after it, and measures the graders."""
