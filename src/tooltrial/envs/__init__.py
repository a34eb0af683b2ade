"""Kinds of work, and the readers of task files."""
