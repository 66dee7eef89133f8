"""Real programs. `make e2e` installs them into .tools and puts that on PATH."""

import shutil

import pytest

from ..support.gitea_server import running_gitea
from ..support.redis_server import running_redis


def program(name):
    assert (path := shutil.which(name)), f"{name} is not on PATH; see docs/development.md"
    return path


@pytest.fixture
def redis(tmp_path):
    with running_redis(program("redis-server"), tmp_path) as redis:
        yield redis


@pytest.fixture(scope="session")
def gitea():
    with running_gitea(program("gitea")) as gitea:
        yield gitea
