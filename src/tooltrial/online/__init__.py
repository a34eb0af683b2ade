"""Turns production traces into trials."""
