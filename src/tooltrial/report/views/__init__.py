"""The summary as people and programs read it."""
