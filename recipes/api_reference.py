"""Generate docs/api.md from the public docstrings: `python -m recipes.api_reference`."""

import dataclasses
import inspect
import pkgutil
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import tagger

REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "api.md"

# Each section of the page, and the objects that it describes.
SECTIONS = frozendict(
    {
        "Loading and tagging": "tagger.load tagger.download tagger.warm_up tagger.Tagger "
        "tagger.Token tagger.api.results.NounChunk",
        "Training": "tagger.train tagger.Settings tagger.ReadOptions tagger.api.results.Round "
        "tagger.formats.corpus.read_corpus",
        "Evaluation": "tagger.evaluate tagger.cross_validate tagger.evaluation.report.Report "
        "tagger.evaluation.scores.Scores tagger.evaluation.cross_validation.CrossValidation",
        "Integrations": "tagger.pos_tag tagger.pos_tag_sents tagger.sent_tokenize "
        "tagger.word_tokenize tagger.integrations.nltk.NLTKTagger "
        "tagger.integrations.pandas.tag_series tagger.integrations.sklearn.TagTransformer "
        "tagger.integrations.dask.cluster",
        "Hidden Markov models": "tagger.hmm.HMM tagger.plots.plot_trellis "
        "tagger.plots.plot_transitions tagger.plots.plot_confusion tagger.plots.plot_rounds",
        "Errors": "tagger.TaggerError tagger.InputError tagger.ModelError tagger.UsageError",
    }
)
# Members without a leading underscore that only the package itself uses.
INTERNAL_MEMBERS = frozendict(
    Tagger="annotate estimate_training_overlap get_vocabulary_coverage resolve_column "
    "select_columns tokenizer",
    ReadOptions="columns",
    Settings="derive_stage_settings divides_by_prior get_candidate_limit has_end_transition "
    "is_textbook is_witten_bell positive_add_k",
    Scores="count_per_sentence get_original_values group_errors select_examples",
)
_INTRODUCTION = f"""# API reference

This page is generated from the docstrings of hmm-tagger {tagger.__version__}. The other pages of
[the manual](../README.md#documentation) show these calls in use.
"""
_SECTION_PATTERN = r"(?m)^(Args|Attributes|Returns|Yields|Raises|Warns):\n((?:    .*\n?)+)"
_LIST_SECTIONS = ("Args", "Attributes", "Raises", "Warns")


def iter_public_objects(qualified_name: str) -> Iterator[tuple[str, Any]]:
    """Yield the object called `qualified_name` and, for a class, its public members, by name."""
    value = pkgutil.resolve_name(qualified_name)
    yield qualified_name, value
    if not inspect.isclass(value):
        return
    internal_names = INTERNAL_MEMBERS.get(value.__name__, "").split()
    for name, member in vars(value).items():
        if name.startswith("_") or name in internal_names:
            continue
        is_property = isinstance(member, property | cached_property)
        if inspect.isfunction(member) or isinstance(member, classmethod):
            yield f"{value.__name__}.{name}", getattr(value, name)
        elif is_property and member.__doc__:
            yield f"{value.__name__}.{name}", member


def format_signature(name: str, function: Any) -> str:
    """Format a function's signature, with one parameter per line if it is long."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.name != "self":
            parameters.append(parameter.replace(default=_abbreviate_default(parameter.default)))
    name = name.rpartition(".")[2]
    signature = signature.replace(parameters=parameters)
    return name + signature.format(max_width=88 - len(name), quote_annotation_strings=False)


class _SourceText(str):
    """A default value that a signature shows without quotation marks."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _abbreviate_default(default: Any) -> Any:
    if inspect.isfunction(default):
        return _SourceText(default.__name__)
    if dataclasses.is_dataclass(default):
        return _SourceText(f"{type(default).__name__}()")
    return default


def format_docstring(docstring: str) -> str:
    """Convert the sections of a Google-style docstring to Markdown."""

    def format_section(match: re.Match[str]) -> str:
        title, body = match.groups()
        if title not in _LIST_SECTIONS:
            return f"**{title}:** {' '.join(body.split())}\n"
        lines = [f"**{title}:**", ""]
        for item in re.split(r"\n(?=    \S)", body):
            name, _, description = " ".join(item.split()).partition(": ")
            lines.append(f"- `{name}`: {description}")
        return "\n".join(lines) + "\n"

    return re.sub(_SECTION_PATTERN, format_section, docstring).strip()


def build_reference() -> str:
    """Return the text of docs/api.md."""
    blocks = [_INTRODUCTION.strip()]
    for title, qualified_names in SECTIONS.items():
        blocks.append(f"## {title}")
        for qualified_name in qualified_names.split():
            for name, value in iter_public_objects(qualified_name):
                blocks.append(f"{'###' if name == qualified_name else '####'} `{name}`")
                if inspect.isroutine(value) and not isinstance(value, cached_property):
                    blocks.append(f"```python\n{format_signature(name, value)}\n```")
                blocks.append(format_docstring(inspect.getdoc(value) or ""))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    REFERENCE_PATH.write_text(build_reference(), "utf-8")
