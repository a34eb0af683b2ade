"""Stands in for `claude` or `codex`, under either name. Each word of its question is a step.

A step is the name of a recorded event stream to print, or one of the odd things below.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

STREAMS = Path(__file__).resolve().parents[1] / "coding" / "streams"


def install(folder):
    """Both names, in a folder for the PATH."""
    folder.mkdir()
    for name in ("claude", "codex"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{__file__}" "$0" "$@"\n')
        (folder / name).chmod(0o755)
    return folder


def start_command(program):
    """In a session of its own, as the real programs do."""
    command = subprocess.Popen(["sleep", "120"], start_new_session=True)
    with (program.parent / "pids").open("a") as file:
        print(os.getpid(), command.pid, file=file)
    print(json.dumps({"type": "item.started", "item": {"id": "c", "type": "command_execution"}}), flush=True)


def main(program, *args):
    if args == ("--version",):
        version = program.parent / "version"
        return print(version.read_text() if version.exists() else "1.0")
    for step in sys.stdin.read().split():
        if step == "hang":
            time.sleep(120)
        elif step == "pause":
            time.sleep(1)
        elif step == "spawn":
            start_command(program)
        elif step == "detach":  # it holds our output open until its reader is gone
            subprocess.Popen(["sh", "-c", "(while sleep 3; do echo; done) &"], start_new_session=True).wait()
        elif step == "crash":
            sys.exit(f"panic, with the key {os.environ.get('OPENAI_API_KEY') or os.environ['ANTHROPIC_API_KEY']}")
        elif step == "headers":
            sys.exit(os.environ["ANTHROPIC_CUSTOM_HEADERS"])
        elif step == "noise":
            sys.stdout.buffer.write(b'Warning: \xff\n[1]\n{"type": "news"}\n' + b"[" * 5000 + b"\n")
        else:
            print((STREAMS / f"{program.name}-{step}.jsonl").read_text(), end="", flush=True)
    return None


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
