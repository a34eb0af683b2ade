"""The math agent as a graph for `langgraph dev`. MODEL_ID chooses its model; by default it is the local one."""

import atexit
import os
from contextlib import ExitStack

import tooltrial

# Opened once for the life of the process, so that no request waits for a server or a model to start.
_open = ExitStack()
atexit.register(_open.close)
graph = _open.enter_context(tooltrial.open_agent(os.environ.get("MODEL_ID"), env="math")).graph
