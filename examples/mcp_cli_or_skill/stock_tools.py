"""The `stock` command, as a tool."""

import subprocess
from pathlib import Path


def stock(part: str) -> str:
    """How many of a part are in stock: bolt, hinge or washer."""
    done = subprocess.run([Path(__file__).parent / "bin/stock", part], capture_output=True, text=True, check=False)
    return (done.stdout or done.stderr).strip()
