"""The examples in docs/integrations.md and docs/recipes.md."""

import doctest
import re
from pathlib import Path

import pytest

from tagger.cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["integrations.md", "recipes.md"])
def test_documentation_examples_match_shown_output(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failure_count, example_count = doctest.testfile(
        str(DOCS / name), module_relative=False, encoding="utf-8"
    )
    assert example_count
    assert not failure_count
    for command in re.findall(
        r"^tagger ([^$\n]*)$", (DOCS / name).read_text("utf-8"), re.MULTILINE
    ):
        assert main(command.split()) == 0
