"""Agents that a team has built and ships: behind a URL, or as a Python object."""
