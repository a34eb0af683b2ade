"""Reads what an answer commits to: a number, a truth value, a date or a text."""
