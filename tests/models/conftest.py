import json

import pytest

from tooltrial.models.base import ModelSettings
from tooltrial.models.catalog import create_model
from tooltrial.records.tools import ToolDefinition


@pytest.fixture
async def open_model():
    """Opens a model by its id, and closes it after the test."""
    models = []

    async def open_one(model_id, **settings):
        models.append(create_model(model_id, ModelSettings(**settings)))
        await models[-1].open()
        return models[-1]

    yield open_one
    for model in models:
        await model.close()


@pytest.fixture
def github_tools(shared_data):
    definitions = [json.loads(path.read_text()) for path in sorted(shared_data.glob("mcp-tools-github/*.snap"))]
    assert len(definitions) == 117
    return [
        ToolDefinition(
            name=one["name"], alias=one["name"], description=one["description"], input_schema=one["inputSchema"]
        )
        for one in definitions
    ]
