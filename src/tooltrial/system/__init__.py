"""Processes, threads, plug-ins, redaction and errors."""
