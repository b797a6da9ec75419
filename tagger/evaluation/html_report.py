"""HTML rendering of reports, from the result of `Report.to_dict`."""

import functools
import math
import os
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import jinja2

from tagger.core.columns import COLUMNS
from tagger.core.tagsets import get_tag_descriptions
from tagger.core.terminal import escape_controls
from tagger.evaluation import text_report
from tagger.evaluation.scores import MISSEGMENTED, UNTAGGED
from tagger.evaluation.text_report import ReportData
from tagger.io.atomic import replace_atomically


class HeatMapCell(NamedTuple):
    """A cell of the confusion heat map.

    Attributes:
        word_count: The number of words with this gold and predicted tag.
        intensity: The color intensity, from 0 to 1.
        error_index: The index of the error type in the list of errors, which has its examples.
    """

    word_count: int
    intensity: float
    error_index: int | None


class HeatMap(NamedTuple):
    """A confusion matrix for display, in which the tag None aggregates all hidden tags.

    Attributes:
        rows: The gold tags.
        columns: The predicted tags.
        cells: The cells, by (gold, predicted) tag.
        hidden_count: The number of hidden tags.
        max_error_count: The highest count of an error between two visible tags.
    """

    rows: list[str | None]
    columns: list[str | None]
    cells: Mapping[tuple[str | None, str | None], HeatMapCell]
    hidden_count: int
    max_error_count: int


def build_heat_map(scores: ReportData) -> HeatMap:
    """Build the confusion matrix of a column's serialized `scores`, limited to "mapped_tags"."""
    per_tag, visible_tags = scores["per_tag"], set(scores["mapped_tags"])
    counts: Counter[tuple[str | None, str | None]] = Counter()
    error_indices = {}
    for index, error in enumerate(scores["errors"]):
        gold = error["gold"] if error["gold"] in visible_tags else None
        predicted = error["predicted"] if error["predicted"] in visible_tags else None
        counts[gold, predicted] += error["count"]
        if None not in (gold, predicted):
            error_indices[gold, predicted] = index
    max_count = max((counts[pair] for pair in error_indices), default=0)
    cells = {}
    for pair, count in counts.items():
        intensity = 0 if None in pair else math.sqrt(count / max_count)
        cells[pair] = HeatMapCell(count, intensity, error_indices.get(pair))
    tags = sorted(visible_tags & per_tag.keys())
    cells |= {(tag, tag): HeatMapCell(per_tag[tag]["correct"], 0, None) for tag in tags}
    others = [None] if len(per_tag) > len(tags) or any(None in pair for pair in counts) else []
    columns = [*tags, *sorted(visible_tags - per_tag.keys()), *others]
    return HeatMap([*tags, *others], columns, cells, len(per_tag) - len(tags), max_count)


def render_html(
    template: str,
    data: ReportData,
    cross_validation: ReportData | None = None,
    path: str | os.PathLike[str] | None = None,
) -> str:
    """Render a report as HTML.

    Args:
        template: The name of a file in the `templates` directory.
        data: The result of `Report.to_dict`.
        cross_validation: The result of `CrossValidation.to_dict`, if `data` is its pooled report.
        path: A file to write the HTML to, if any.

    Returns:
        The HTML.
    """
    variables = {"data": data, "cross_validation": cross_validation}
    html = _build_environment().get_template(template).render(variables).lstrip()
    if path is not None:
        with replace_atomically(path) as temporary_path:
            temporary_path.write_text(html, "utf-8", "backslashreplace")
    return html


def _format_compact_count(count: int) -> str:
    """Format `count` in at most 4 characters."""
    if count < 1000:
        return str(count)
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    return f"{value:.{int(value < 9.95)}f}{unit}"


def _find_top_errors(scores: ReportData) -> dict[str, ReportData]:
    """Map each gold tag to its most frequent error type."""
    return {error["gold"]: error for error in reversed(scores["errors"])}


@functools.cache
def _build_environment() -> jinja2.Environment:
    """Plain strings may come from the input, so their control characters are escaped.

    The templates' own markup is a subclass of `str`, and is left unchanged.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tagger.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters.update(
        format_percent=text_report.format_percent,
        truncate_text=text_report.truncate_text,
        format_integer="{:,}".format,
        format_compact_count=_format_compact_count,
    )
    environment.globals.update(
        text_report=text_report,
        build_heat_map=build_heat_map,
        get_tag_descriptions=get_tag_descriptions,
        find_top_errors=_find_top_errors,
        PLACEHOLDERS=(UNTAGGED, MISSEGMENTED),
        COLUMNS=COLUMNS,
    )
    return environment
