import pytest
from hypothesis import HealthCheck, settings

from .support.api import Api

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support.projects", "tests.support.clients")


@pytest.fixture(scope="module")
def module_api():
    with Api() as api:
        yield api


@pytest.fixture
def api(module_api):
    """The module's API, with nothing seen yet."""
    module_api.reset()
    return module_api


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("module")
