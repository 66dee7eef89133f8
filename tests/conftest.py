import jinja2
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


@pytest.fixture(scope="session", autouse=True)
def shared_work(tmp_path_factory):
    """Each template is compiled once, and mypy reads the libraries once, for all projects."""
    compile_template, compiled = jinja2.Environment.compile, {}

    def compile_once(environment, source, name=None, filename=None, **options):
        if filename is None or options:
            return compile_template(environment, source, name, filename, **options)
        if (key := (source, name, filename)) not in compiled:
            compiled[key] = compile_template(environment, *key)
        return compiled[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Environment, "compile", compile_once)
        patch.setenv("MYPY_CACHE_DIR", str(tmp_path_factory.mktemp("mypy")))
        yield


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
