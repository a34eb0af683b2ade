"""The `local:` model: llama.cpp on this machine, with no key and no separate server."""
