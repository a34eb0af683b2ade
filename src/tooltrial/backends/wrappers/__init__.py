"""Toolboxes around a toolbox, each of which changes one thing."""
