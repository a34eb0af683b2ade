"""Grades an answer against its label."""
