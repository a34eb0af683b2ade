"""Tools as Amazon Nova reads them best: with a plain schema, and no hyphen in a name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tooltrial.models.base import Model, Prefix, Reply
from tooltrial.models.langchain.messages import as_checked
from tooltrial.models.schemas import with_plain_schema
from tooltrial.records.messages import Message


class ForNova(Model):
    """Around a model. The other names are used only on the wire, so records and the graph never hold them."""

    def __init__(self, inner: Model) -> None:
        super().__init__(inner.name, inner.settings)
        self._inner = inner

    async def warm(self, prefix: Prefix) -> None:
        await self._inner.warm(self._plain(prefix)[0])

    async def reply(self, prefix: Prefix, messages: Sequence[Message]) -> Reply:
        plain, names = self._plain(prefix)
        if not names:
            return await self._inner.reply(plain, messages)
        reply = await self._inner.reply(plain, [_renamed(message, names) for message in messages])
        message = _renamed(reply.message, {sent: name for name, sent in names.items()})
        if reply.message.source is not None:
            message.source = as_checked(reply.message.source, message)
        return replace(reply, message=message)

    def _plain(self, prefix: Prefix) -> tuple[Prefix, dict[str, str]]:
        return prefix.derived(ForNova, lambda: _plain_prefix(prefix))


def _plain_prefix(prefix: Prefix) -> tuple[Prefix, dict[str, str]]:
    offered = [tool.alias or tool.name for tool in prefix.tools]
    taken, names = set(offered), {}
    for name in (name for name in offered if "-" in name):
        sent, number = name.replace("-", "_"), 1
        while sent in taken:
            number += 1
            sent = f"{name.replace('-', '_')[:58]}_{number}"
        taken.add(sent)
        names[name] = sent
    tools = [
        with_plain_schema(tool).model_copy(update={"alias": names.get(name, name)})
        for name, tool in zip(offered, prefix.tools, strict=True)
    ]
    return replace(prefix, tools=tools, examples=[_renamed(one, names) for one in prefix.examples], cache={}), names


def _renamed(message: Message, names: Mapping[str, str]) -> Message:
    if not any(call.name in names for call in message.calls):
        return message
    calls = [call.model_copy(update={"name": names.get(call.name, call.name)}) for call in message.calls]
    return message.model_copy(update={"calls": calls, "source": None})
