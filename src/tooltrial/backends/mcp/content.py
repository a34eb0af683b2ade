"""A result's content as the model gets it: one string, and the images that it can take."""

import json
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp import types

from tooltrial.records.messages import Image

MAX_IMAGE_BYTES = 3_750_000
MAX_PIXELS = 8000
MAX_IMAGES = 20
"""In one result. The limits are those of Bedrock, the strictest provider."""
_SIGNATURES = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"(?s)RIFF.{4}WEBP"}
_TOKEN = re.compile(r"\d+(?:\.\d*[1-9])?|[^\W\d_]+|[^\s_]")
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0+\b")


@dataclass
class Content:
    """Takes a result's blocks in their order."""

    refusal: str | None
    """Why the model gets no image of this result, if so."""
    images: list[Image] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)

    def text_for(self, block: types.ContentBlock) -> str:
        match block:
            case types.TextContent():
                return block.text
            case types.ResourceLink():
                return f"[link to {block.name}: {block.uri}]"
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                return resource.text
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                placeholder = f"[binary resource, not shown: {blob.uri}]"
                if (blob.mimeType or "").startswith("image/"):
                    return self._shown(blob.blob) or placeholder
                self.unseen.append("a binary resource")
                return placeholder
            case types.ImageContent():
                return self._shown(block.data) or f"[image, not shown: {block.mimeType}]"
        assert isinstance(block, types.AudioContent)
        self.unseen.append("audio")
        return f"[audio, not shown: {block.mimeType}]"

    def _shown(self, encoded: str) -> str | None:
        """Its type is read from its bytes, since a provider refuses the whole request for one that is mislabelled."""
        try:
            data = b"" if self.refusal else b64decode(encoded)
        except ValueError:
            data = b""
        kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data)), None)
        if kind is None:
            self.unseen.append(self.refusal or "an image that is no PNG, JPEG, GIF or WebP")
        elif len(data) > MAX_IMAGE_BYTES:
            self.unseen.append(f"an image of over {MAX_IMAGE_BYTES / 1e6:g} MB")
        elif kind == "png" and max(map(int.from_bytes, (data[16:20], data[20:24]))) > MAX_PIXELS:  # a whole page
            self.unseen.append(f"an image with a side of over {MAX_PIXELS} pixels")
        elif len(self.images) == MAX_IMAGES:
            self.unseen.append(f"images past the first {MAX_IMAGES}")
        else:
            self.images.append(Image(mime_type=f"image/{kind}", base64=b64encode(data).decode()))
            return f"[image {len(self.images)}]"
        return None


def unsaid(structured: dict[str, Any], blocks: Sequence[types.ContentBlock]) -> str | None:
    """The structured content as JSON, unless the blocks hold each of its names and values, in whatever layout."""
    texts = [block.text for block in blocks if isinstance(block, types.TextContent)]
    parsed = list(map(_as_json, texts))
    # SDKs put a result that is no object under a name of their own, such as `result`.
    inner = next(iter(structured.values())) if len(structured) == 1 else structured
    if structured in parsed or inner in parsed or inner in texts:
        return None
    dumps = [block.model_dump(mode="json", exclude_none=True) for block in blocks]
    media = [data for dump in dumps if (data := dump.get("data") or dump.get("resource", {}).get("blob"))]
    names, values = _tokens(inner if isinstance(inner, str | list | dict) else structured, media)
    said: Counter[str] = Counter()
    for form in (dumps, parsed):
        said |= sum(_tokens(form, media), Counter[str]())
    if names.keys() <= said.keys() and values <= said:
        return None
    text = json.dumps(structured, ensure_ascii=False)
    for data in media:
        text = text.replace(json.dumps(data), '"…"')
    return text


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _tokens(data: Any, media: Collection[str]) -> tuple[Counter[str], Counter[str]]:
    """The words, numbers and signs in its names, and those in its values. A null says nothing."""
    names, values, pending = [], [], [data]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            names += [name for name, value in item.items() if value is not None]
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif item is not None and item not in media:
            values.append(str(item))
    return _counted(names), _counted(values)


def _counted(texts: list[str]) -> Counter[str]:
    return Counter(_TOKEN.findall(_ZERO_FRACTION.sub("", " ".join(texts).casefold())))
