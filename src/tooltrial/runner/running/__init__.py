"""Runs a plan's trials: order, limits, resume and replay."""
