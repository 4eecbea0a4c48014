"""What the library imports is what it declares."""

import ast
import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("rgl", "graph_builders")


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower() for requirement in requirements}


def test_every_dependency_is_imported_and_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = names(project["dependencies"])
    optional = names(name for extra in project["optional-dependencies"].values() for name in extra)
    modules = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    installed = packages_distributions()
    providers = {module: names(installed[module]) for module in modules & installed.keys() - set(PACKAGES)}
    assert [module for module, found in providers.items() if not found & (required | optional)] == []
    assert required - set().union(*providers.values()) == set()
