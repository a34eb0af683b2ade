"""A user's tools in Python, as the server that holds them."""

import inspect
import json
import sys
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import InputError

_REGISTRY = "tooltrial.servers.user_tools:build"


def server_for(tools: Path | str | Sequence[Any]) -> ServerSpec:
    """A list runs on any backend if another process can import all of it, and else only natively."""
    if isinstance(tools, Path | str):
        path = Path(tools).resolve()
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"--tools needs a Python file, and {tools} is none.")
        return ServerSpec(name=path.stem, registry=str(path))
    from tooltrial.servers.user_tools import name_of

    for tool in tools:
        if name_of(tool) in ("", "<lambda>") or inspect.isclass(tool) or inspect.ismodule(tool):
            raise InputError(f"tools takes functions with a name, and LangChain tools. {tool!r:.80} is neither.")
    name, count = Counter(map(name_of, tools)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} of the tools are named '{name}'.")
    homes = dict(filter(None, map(_home_of, tools)))
    if len(homes) < len(tools):
        return ServerSpec(name="tools", registry=_REGISTRY, objects=list(tools))
    settings = {"objects": json.dumps(list(homes)), "folders": json.dumps(sorted(set(homes.values())))}
    return ServerSpec(name="tools", registry=_REGISTRY, settings=settings)


def _home_of(tool: Any) -> tuple[str, str] | None:
    """Its `module:name`, and the folder to import that from.

    A script, or a module that is opening the agent as it loads, is no home: each import would start another server.
    """
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool
    module = sys.modules.get(getattr(function, "__module__", ""))
    if module is None or not getattr(module, "__file__", None):
        return None
    name = next((name for name, value in vars(module).items() if value is tool), None)
    path, parts = Path(str(module.__file__)).absolute().with_suffix(""), tuple(module.__name__.split("."))
    path = path.parent if path.name == "__init__" else path
    is_loading = any(
        frame.f_code.co_name == "<module>" and f"{module.__name__}.".startswith(f"{frame.f_globals.get('__name__')}.")
        for frame, _ in traceback.walk_stack(None)
    )
    if name is None or is_loading or path.parts[-len(parts) :] != parts or parts == ("__main__",):
        return None
    return f"{module.__name__}:{name}", str(path.parents[len(parts) - 1])
