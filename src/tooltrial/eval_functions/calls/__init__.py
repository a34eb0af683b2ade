"""Grades the calls that an agent made."""
