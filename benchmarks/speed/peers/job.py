"""What every peer is given."""

import json
import sys
from pathlib import Path

TASKS = json.loads(Path("tasks.json").read_text())
SERVER = json.loads(Path("mcp.json").read_text())["mcpServers"]["math"]
CONCURRENCY = int(sys.argv[1])
