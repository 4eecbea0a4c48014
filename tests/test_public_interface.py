"""Every public name is documented, with an example that runs."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

PACKAGES = [
    *("rgl", "rgl.cli", "rgl.data", "rgl.evaluation", "rgl.graphs", "rgl.inference", "rgl.metrics", "rgl.report"),
    *("rgl.training", "graph_builders", "graph_builders.frames"),
]
PUBLIC = {
    f"{package.__name__}.{name}": value
    for package in map(import_module, PACKAGES)
    for name in package.__all__
    if callable(value := getattr(package, name))
}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_documents_its_arguments_and_result(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    assert [arg for arg in signature.parameters if not re.search(rf"^ +\**{arg}:", text, re.MULTILINE)] == []
    assert "Returns:" in text or signature.return_annotation in (None, "None")


@pytest.mark.parametrize("name", {value: name for name, value in PUBLIC.items()}.values())
def test_its_example_runs(name, tmp_path, monkeypatch):
    for extra in (extra for extra in ("dgl", "supervision") if name.endswith(extra)):
        pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    tests = doctest.DocTestFinder().find(PUBLIC[name], name, globs={"__name__": "__main__"})
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    for test in tests:
        runner.run(test, out=report.append)
    assert runner.failures == 0, "".join(report)
    assert runner.tries > 0
