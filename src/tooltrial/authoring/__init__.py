"""Writes tasks and tool descriptions with a model. It uses runs, and no run uses it."""
