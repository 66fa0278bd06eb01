"""The examples in the docstrings of what users call give the output that they show."""

import doctest

import pytest

import paritywatch
from paritywatch import readers, rendering

PUBLIC = {
    name: getattr(package, name)
    for package in (paritywatch, readers, rendering)
    for name in package.__all__
    # These need a service, and the manual's test runs them against one.
    if name == "InputError" or not name.endswith(("Client", "Error"))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (examples,) = doctest.DocTestFinder(recurse=False).find(PUBLIC[name])
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted
    assert not result.failed
