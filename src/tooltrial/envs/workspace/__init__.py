"""Coding and file tasks, graded by the state that the agent leaves behind."""
