"""What is added to a result's text, and which images go to the model."""

from base64 import b64encode

import pytest
from mcp import types

from tooltrial.backends.mcp.content import MAX_IMAGE_BYTES, Content, unsaid

PNG = b"\x89PNG\r\n\x1a\n"


def texts(*parts):
    return [types.TextContent(type="text", text=part) for part in parts]


def image(data, mime_type="image/png"):
    return types.ImageContent(type="image", data=b64encode(data).decode(), mimeType=mime_type)


@pytest.mark.parametrize(
    ("structured", "parts"),
    [
        ({"result": "Lyon"}, ["Lyon"]),
        ({"result": 3.0}, ["3"]),
        ({"result": True}, ["true"]),
        ({"result": [1.0, 2.5]}, ["1", "2.5"]),
        ({"result": [{"city": "Köln\n"}, {"city": "Nice"}]}, ['{"city": "K\\u00f6ln\\n"}', '{\n "city": "Nice"\n}']),
        ({"a": 1, "b": [None]}, ['{"b": [null], "a": 1}']),
        ({"wind_speed": 12, "sky": "Clear", "rain": None}, ["Wind speed: 12, sky: clear"]),
        ({"content": [{"type": "text", "text": "hello"}]}, ["hello"]),
    ],
)
def test_what_the_text_repeats_is_not_added(structured, parts):
    assert unsaid(structured, texts(*parts)) is None


@pytest.mark.parametrize(
    ("structured", "text"),
    [
        ({"records": [{"name": "Ada"}]}, "Found 1 record."),
        ({"id": 1}, "Found 1 record."),
        ({"stock": 1, "shelf": 2}, "stock on shelf 12"),
        ({"balance": -5}, "balance 5"),
        ({"price": 1.5}, "price 1, or 5"),
        ({"paid": False}, "paid"),
        ({"rows": [{"n": 1}, {"n": 1}]}, "The first row: n 1"),
        ({"low": 3, "high": 9}, "3 9"),
    ],
)
def test_what_it_lacks_is_added(structured, text):
    assert unsaid(structured, texts(text))


def test_an_image_is_never_added_as_text():
    block = image(PNG)
    assert unsaid({"content": [block.model_dump(exclude_none=True)]}, [block]) is None
    assert unsaid({"png": block.data, "width": 3}, [block]) == '{"png": "…", "width": 3}'


def test_only_images_that_providers_take_are_sent():
    content = Content(None)
    blocks = [image(b"<svg/>", "image/svg+xml"), image(PNG + bytes(MAX_IMAGE_BYTES)), image(b"\xff\xd8\xff\xe0")]
    shown = [content.text_for(block) for block in (*blocks, *[image(PNG)] * 20)]
    assert shown[:4] == ["[image, not shown: image/svg+xml]", "[image, not shown: image/png]", "[image 1]", "[image 2]"]
    assert [one.mime_type for one in content.images] == ["image/jpeg", *["image/png"] * 19]
    assert "not shown" in content.text_for(image(PNG + bytes(8) + (1280).to_bytes(4) + (8001).to_bytes(4)))
    assert content.unseen == [
        "an image that is no PNG, JPEG, GIF or WebP",
        "an image of over 3.75 MB",
        "images past the first 20",
        "an image with a side of over 8000 pixels",
    ]
