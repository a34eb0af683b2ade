"""Turns an experiment into trials."""
