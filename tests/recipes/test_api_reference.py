"""docs/api.md is current, and the docstrings that it is generated from are complete."""

import inspect
import re
from annotationlib import Format
from functools import cached_property

import pytest

import tagger
from recipes import api_reference

QUALIFIED_NAMES = " ".join(api_reference.SECTIONS.values()).split()
PUBLIC_OBJECTS = {
    name: value
    for qualified_name in QUALIFIED_NAMES
    for name, value in api_reference.iter_public_objects(qualified_name)
}


def test_reference_matches_docstrings():
    actual = api_reference.REFERENCE_PATH.read_text("utf-8")
    assert actual == api_reference.build_reference(), "run: python -m recipes.api_reference"


def test_reference_lists_every_exported_name():
    assert {f"tagger.{name}" for name in tagger.__all__} <= set(QUALIFIED_NAMES)


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_describes_exactly_the_parameters(name):
    value = PUBLIC_OBJECTS[name]
    docstring = inspect.getdoc(value)
    assert docstring
    if inspect.isroutine(value) and not isinstance(value, cached_property):
        parameters = inspect.signature(value, annotation_format=Format.STRING).parameters
        section = re.search(r"(?m)^Args:\n((?:    .*\n?)+)", docstring)
        actual = re.findall(r"(?m)^    \**(\w+):", section[1]) if section else []
        assert actual == [parameter for parameter in parameters if parameter != "self"]


def test_format_docstring_converts_sections_to_markdown():
    docstring = "Add.\n\nArgs:\n    a: The first,\n        or only.\n    b: Another.\n\n"
    docstring += "Returns:\n    The sum."
    assert api_reference.format_docstring(docstring) == (
        "Add.\n\n**Args:**\n\n- `a`: The first, or only.\n- `b`: Another.\n\n**Returns:** The sum."
    )
