"""The child process that holds llama.cpp. It reads its settings from stdin, and ends when stdin closes.

A process of its own keeps llama.cpp's logs and aborts away from ours, and ends with us even when we are killed.
"""

import json
import os
import shutil
import sys
import threading
from typing import Any


def _parameters(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["weights"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [settings["key"]]
    params.model_alias = {"local"}
    params.ui = False
    params.verbosity = 1  # errors only
    params.warmup = False
    params.n_ctx = settings["context"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.n_threads_http = 2
    # A cancelled request stops only between batches, and on a CPU larger ones are no quicker.
    params.n_batch = params.n_ubatch = 64
    # On a CPU, plain attention over a 16-bit cache is about twice as quick after a prefix of 2,000 tokens.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # One slot in memory; the parent saves and restores it by prefix.
    params.n_parallel = 1
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    params.slot_save_path = settings["folder"] + os.sep
    return params


def _end_with_parent(folder: str) -> None:
    sys.stdin.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    to_parent = os.dup(1)
    os.dup2(2, 1)
    watcher = threading.Thread(target=_end_with_parent, args=[settings["folder"]], daemon=True)
    watcher.start()

    import xllamacpp

    try:
        server = xllamacpp.Server(_parameters(settings))
    except RuntimeError:  # llama.cpp has logged the cause
        os._exit(1)
    os.write(to_parent, f"{server.listening_address}\n".encode())
    watcher.join()


if __name__ == "__main__":
    main()
