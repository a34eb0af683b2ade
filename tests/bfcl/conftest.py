import pytest

from tests.bfcl.golds import SIZES, bfcl_file
from tooltrial.envs.bfcl.env import BfclEnv


@pytest.fixture(scope="session")
def all_tasks(shared_data):
    return [task for category in SIZES for task in BfclEnv({}).load_tasks(bfcl_file(shared_data, category))]


@pytest.fixture(scope="session")
def call_tasks(all_tasks):
    tasks = [task for task in all_tasks if task.group != "irrelevance"]
    assert len(tasks) == 1000
    return tasks
