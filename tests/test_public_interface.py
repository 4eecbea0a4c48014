"""A program written against a release keeps working, and every public name is documented with an example that runs."""

import doctest
import inspect
import json
import re
from pathlib import Path

import pytest

from tests import surface

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("surface-*.json"))
PUBLIC = {name: value for name, value in surface.public_objects() if callable(value)}


def breaks(old, new):
    """What in the parameters `new` would stop a call that the parameters `old` took."""
    by_name = {own.partition("=")[0].lstrip("*"): own for own in new}
    found = []
    for place, own in enumerate(old):
        name, optional, default = own.lstrip("*").partition("=")
        now = by_name.pop(name, None)
        moved = now is None or (not own.startswith("*") and (now.startswith("*") or new.index(now) != place))
        if moved or (optional and not now.endswith(f"={default}")):
            found.append(f"{own} became {now}")
    return found + [f"{own} is new and required" for own in by_name.values() if "=" not in own]


@pytest.mark.parametrize(
    "new", [["a"], ["b=1", "a"], ["a", "*b=1"], ["a", "b=2"], ["a", "b"], ["a", "c=0", "b=1"], ["a", "b=1", "*c"]]
)
def test_a_break_is_noticed(new):
    assert breaks(["a", "b=1"], new) and not breaks(["a", "b=1"], ["a=None", "b=1", "c=2", "*d=3"])


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_all_that_a_release_offered_is_still_offered(release):
    then, now = json.loads(release.read_text()), surface.python_surface() | surface.command_surface()
    assert len(then) > 200 and sorted(then.keys() - now.keys()) == []
    assert {name: found for name in then if (found := breaks(then[name], now[name]))} == {}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_documents_its_arguments_and_result(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    assert [own for own in signature.parameters if not re.search(rf"^ +\**{own}:", text, re.MULTILINE)] == []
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
