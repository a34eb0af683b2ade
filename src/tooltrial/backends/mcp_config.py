"""MCP config files."""

import json
from pathlib import Path

from tooltrial.records.tools import ServerSpec
from tooltrial.system.text_files import read_text


def read_mcp_config(path: Path) -> list[ServerSpec]:
    servers = json.loads(read_text(path))["mcpServers"]
    return [
        ServerSpec.model_validate({"name": name, "transport": "http" if "url" in entry else "stdio", **entry})
        for name, entry in servers.items()
    ]
