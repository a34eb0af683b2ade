from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.databases import Absent, database_server
from tooltrial.servers.database.database import Database
from tooltrial.servers.database.sample.load import load_sample
from tooltrial.servers.database.settings import parse_url


@pytest.fixture(scope="session")
def servers():
    """Starts an engine's server when it is first asked for."""
    with ExitStack() as running:

        @cache
        def start(engine):
            try:
                return running.enter_context(database_server(engine))
            except Absent as absent:
                pytest.skip(str(absent))

        yield start


@pytest.fixture(scope="session")
def own_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def in_own_cache(own_cache, monkeypatch):
    monkeypatch.setenv("TOOLTRIAL_CACHE_DIR", str(own_cache))


@pytest.fixture(scope="session", params=["sqlite", "postgresql", "mysql"])
def server(request, servers):
    return servers(request.param)


@pytest.fixture(scope="session")
def shop_on(servers):
    """The name of a small database on an engine. No test may succeed in changing it."""

    @cache
    def create(engine):
        return servers(engine).create(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, item VARCHAR(20), price DECIMAL(8, 2))",
            "INSERT INTO orders VALUES (1, 'a', 1.25), (2, 'a', 2.5), (3, 'b', 2.5)",
            *(["CREATE SEQUENCE tickets"] if engine == "postgresql" else []),
        )

    return create


@pytest.fixture
def shop(server, shop_on):
    return shop_on(server.name)


@pytest.fixture
def cars(server):
    name = server.create()
    load_sample(parse_url(server.url(name)))
    return name


@pytest.fixture
def connect():
    opened = []

    def open_database(url, seconds=60):
        opened.append(Database(url, seconds))
        return opened[-1]

    yield open_database
    for database in opened:
        database.close()
