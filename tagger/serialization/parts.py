"""Model parts, which are either in memory or decoded from a file's section on demand."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any

from tagger.serialization.validation import (
    NamedSection,
    Section,
    Sections,
    add_filename_to_errors,
    get_section,
)

type Part[T] = T | StoredPart[T]


class ModelContents(ChainMap[str, Section]):
    """The encoded form of a model: a mapping of sections, with a header.

    Attributes:
        header: The JSON values of the manifest.
        filename: The file's name, for error messages.
        maps: The layers of sections. A section hides those of the same name in later layers.
    """

    def __init__(
        self, header: Mapping[str, Any], *layers: Sections, filename: str | None = None
    ) -> None:
        super().__init__(*layers)  # type: ignore[arg-type]
        self.header, self.filename = header, filename


class StoredPart[T]:
    """A part that is still encoded.

    Attributes:
        sections: The sections of a model.
        name: The name of the part's section.
        decode: The function that validates and decodes that section.
    """

    def __init__(self, sections: Sections, name: str, decode: Callable[[NamedSection], T]) -> None:
        self.sections, self.name, self.decode = sections, name, decode


def get_filename(sections: Sections) -> str | None:
    """Return the name of the file that `sections` were read from, if any."""
    return sections.filename if isinstance(sections, ModelContents) else None


def load_part[T](part: Part[T]) -> T:
    """Return the value of `part`. A stored part is validated and decoded on each call."""
    if not isinstance(part, StoredPart):
        return part
    with add_filename_to_errors(get_filename(part.sections)):
        return part.decode(get_section(part.sections, part.name))


def encode_part[T](part: Part[T], encode: Callable[[T], Section]) -> Section:
    """Return the section of a stored `part` as it is, or `encode(part)` for one in memory."""
    if not isinstance(part, StoredPart):
        return encode(part)
    with add_filename_to_errors(get_filename(part.sections)):
        return get_section(part.sections, part.name)
