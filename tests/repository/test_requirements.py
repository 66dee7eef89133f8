"""Every package that is imported is declared, in a generated project and in this one."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support.documents import document, operation, parameter
from tests.support.projects import ROOT, generate, save, xmcpgen

SPEC = document({"GET /a": operation("a", parameter("q"))})
DISTRIBUTIONS = packages_distributions()


def canonical(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imports(path):
    return [
        node
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]


def undeclared(paths, folder, *extras):
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    optional = [each for extra in extras for each in project["optional-dependencies"][extra]]
    declared = set(map(canonical, [project["name"], *project["dependencies"], *optional]))
    modules = set()
    for node in (node for path in paths for node in imports(path)):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif not node.level:
            modules.add(node.module.partition(".")[0])
    assert modules
    return {
        module
        for module in modules - sys.stdlib_module_names
        if declared.isdisjoint(map(canonical, DISTRIBUTIONS.get(module, [module])))
    }


@pytest.mark.parametrize("flags", [[], ["--hosting"]])
def test_a_generated_project_declares_what_it_imports(tmp_path, flags):
    project = generate(tmp_path, SPEC, *flags)
    sources = set(project.package.rglob("*.py"))
    of_redis = {path for path in sources if path.name == "redis_store.py"}
    of_search = {path for path in sources if path.name == "embedder.py"}
    of_code = {path for path in sources if path.name == "sandbox.py"}
    assert not undeclared(sources - of_redis - of_search - of_code, project.folder)
    assert not undeclared(of_code, project.folder, "code")
    assert not undeclared(of_search, project.folder, "search")
    assert not undeclared((project.folder / "tests").glob("*.py"), project.folder, "test")
    assert not flags or not undeclared(of_redis, project.folder, "redis")
    assert undeclared([save(tmp_path / "new.py", "import yaml")], project.folder) == {"yaml"}


def test_the_generator_declares_what_it_imports():
    """Of the runtime, that is the part that the generator's own modules load."""
    loading = (
        "import importlib, pkgutil, sys, xmcpgen\n"
        "for each in pkgutil.walk_packages(xmcpgen.__path__, 'xmcpgen.'):\n"
        "    if each.name.split('.')[1] not in ('runtime', '__main__'):\n"
        "        importlib.import_module(each.name)\n"
        "for name, module in sys.modules.items():\n"
        "    if name.startswith('xmcpgen.'): print(module.__file__)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", loading], text=True).splitlines()
    assert not undeclared(map(Path, loaded), ROOT)


def test_development_declares_what_the_runtime_and_the_tests_import():
    paths = [path for name in ("generator", "tests") for path in (ROOT / name).rglob("*.py")]
    assert undeclared(paths, ROOT, "dev", "e2e") == {"tests"}


def test_a_users_own_pin_of_a_common_package_survives(tmp_path):
    path = generate(tmp_path, SPEC).folder / "pyproject.toml"
    save(path, re.sub(r'"pydantic>=.*"', '"pydantic==2.13.1"', path.read_text()))
    xmcpgen("generate", cwd=path.parent)
    xmcpgen("generate", "--check", cwd=path.parent)
    assert "pydantic==2.13.1" in tomllib.loads(path.read_text())["project"]["dependencies"]


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {path.parent.relative_to(ROOT).parts for path in ROOT.glob("generator/**/*.py")}
    assert {".".join(["xmcpgen", *parts[1:]]) for parts in folders} <= set(listed["packages"])
