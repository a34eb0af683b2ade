"""Calls the server's tools in process, as the harness hosts them."""

from tooltrial.servers.registry import load_registry
from tooltrial.servers.signals import Completion, Signals


def serve(url, replies=None, prompts=None, **settings):
    """With `replies`, the nl interface on a model that gives them in turn, and notes its prompts."""

    async def complete(prompt):
        if prompts is not None:
            prompts.append(prompt)
        return Completion(replies.pop(0), Signals())

    settings = {"url": url, "interface": "sql" if replies is None else "nl", **settings}
    return load_registry("tooltrial.servers.database.server:build", {k: str(v) for k, v in settings.items()}, complete)


async def use(server, tool, **arguments):
    [block] = await server.call_tool(tool, arguments)
    return block.text
