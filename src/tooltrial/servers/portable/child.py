"""The process behind the mcp arm in the user's interpreter. Given a file's path, it only tries to import that."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TextIO

from tooltrial.servers.portable.connections import sharing_connections, turns, warn_of_connection
from tooltrial.servers.portable.contents import Unfit, server_in, tools_in
from tooltrial.servers.portable.functions import as_function, converting
from tooltrial.servers.portable.plain_server import PlainServer, send_warning
from tooltrial.system.python_files import place_of, run_file

BAD_INPUT = 2


def claim_stdout() -> TextIO:
    """Keep stdout for the protocol: whatever a tool prints goes to stderr from here on."""
    sys.stdout.flush()
    protocol = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    return protocol


def main() -> None:
    protocol = claim_stdout()
    if len(sys.argv) > 1:
        _try_import(Path(sys.argv.pop()), protocol)
    # Unbuffered: all that follows our ServerSpec is the server's to read.
    with os.fdopen(0, "rb", buffering=0, closefd=False) as stdin:
        path = Path(json.loads(stdin.readline())["registry"])
    try:
        _serve(path, protocol)
    except Unfit as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)


def _try_import(path: Path, protocol: TextIO) -> None:
    try:
        run_file(path)
    except (Exception, SystemExit) as error:
        print(f"{type(error).__name__}: {error}", file=protocol, flush=True)
    os._exit(0)  # the file may have started threads


def _serve(path: Path, protocol: TextIO) -> None:
    os.environ.update(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_SHOW_SERVER_BANNER="false")
    module, warn = _load(path), partial(send_warning, protocol)
    server = server_in(module, path, warn)
    warn_of_connection(path, server, warn)
    if server is not None:
        sys.stdout.flush()
        os.dup2(protocol.fileno(), 1)
        server.run(transport="stdio")
        return
    functions = []
    for name, tool in tools_in(module, path, warn):
        with converting(name, path.stem):
            functions.append(as_function(name, tool, warn))
    PlainServer(path.stem, functions, turns.get(path)).run(protocol)


def _load(path: Path) -> ModuleType:
    if not path.with_name("__init__.py").exists():
        sys.path.insert(0, str(path.parent))  # as for a script: its neighbours win over an installed copy of them
    try:
        with sharing_connections(path):
            return run_file(path)
    except (Exception, SystemExit) as error:
        where, cause = place_of(error, str(path)), f"{type(error).__name__}: {error}"
        raise Unfit(f"The tools in {where} failed to load in {sys.executable}: {cause}") from None
