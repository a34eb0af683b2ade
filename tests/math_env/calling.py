from tooltrial.servers.math import build

SERVER = build({}, None)


async def call(tool, args):
    (block,) = await SERVER.call_tool(tool, args)
    return block.text
