"""Controlled trials of an agent's tools."""
