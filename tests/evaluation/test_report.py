import json
import subprocess
import sys

import pytest

from tagger.core.errors import InputError
from tagger.evaluation.report import compare_reports

GOLD = "we/PRON/PRP run/VERB/VBP\nthey/PRON/PRP run/VERB/VBP\nrun/VERB/VB fast/ADV/RB"
SYSTEM = "we/PRON/PRP run/NOUN/NN\nthey/PRON/PRP run/NOUN/VBP\nrun/VERB/VB fast/ADV/RB"


def test_table_shows_all_columns_in_percent(score_texts):
    lines = [" ".join(line.split()) for line in str(score_texts(GOLD, SYSTEM)).splitlines()]
    assert lines[0] == "system on gold: 6 words in 3 sentences"
    assert "All words 66.67 83.33 6" in lines
    assert "Whole sentences 33.33 66.67 3" in lines
    assert "2 VERB NOUN we [run]" in lines
    assert not any("Unknown" in line for line in lines)


def test_to_dict_has_fractions_and_null_for_missing_data(score_texts):
    report = score_texts(GOLD, SYSTEM, confidence=[1] * 6)
    data = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert data == report.to_dict()
    upos = data["columns"]["upos"]
    assert data["accuracy"] == upos["accuracy"] == 4 / 6
    assert upos["calibration_error"] == pytest.approx(2 / 6, abs=1e-9)
    assert upos["unknown"] is upos["per_tag"]["NOUN"]["recall"] is None
    example = {"count": 2, "left": "we", "word": "run", "right": ""}
    assert upos["errors"] == [
        {"gold": "VERB", "predicted": "NOUN", "count": 2, "examples": [example]}
    ]


def test_compare_reports_counts_fixed_and_broken_words(score_texts):
    improved = GOLD.replace("ADV", "ADJ")
    gold, new, old = ("\n".join([text] * 20) for text in (GOLD, improved, SYSTEM))
    report = compare_reports(score_texts(gold, new), score_texts(gold, old, name="old"))
    comparison = report.to_dict()["columns"]["upos"]["comparison"]
    assert (comparison["fixed"], comparison["broken"], comparison["difference"]) == (
        40,
        20,
        20 / 120,
    )
    assert [error["examples"][0]["word"] for error in comparison["fixed_errors"]] == ["run"]
    assert [error["predicted"] for error in comparison["broken_errors"]] == ["ADJ"]
    assert "UPOS: Significantly better than old: +16.67 points" in str(report)
    assert "Significantly worse" in str(
        compare_reports(score_texts(gold, old), score_texts(gold, new))
    )
    assert "No significant difference" in str(
        compare_reports(score_texts(GOLD, improved), score_texts(GOLD, SYSTEM))
    )
    assert "on the same words" in str(
        compare_reports(score_texts(GOLD, SYSTEM), score_texts(GOLD, SYSTEM))
    )


def test_comparison_headers_name_both_systems(score_texts):
    report = compare_reports(
        score_texts(GOLD, GOLD, name="new", raw=True),
        score_texts(GOLD, SYSTEM, name="old", raw=True),
    )
    lines = [" ".join(line.split()) for line in report.table().splitlines()]
    assert "XPOS accuracy, % new old Count" in lines
    f1_index = lines.index("F1, % new old")
    assert lines[f1_index + 4 : f1_index + 6] == ["UPOS 100.00 66.67", "XPOS 100.00 83.33"]
    assert "<th>XPOS, new</th><th>XPOS, old</th>" in report._repr_html_()


def test_table_long_values_with_common_prefix_stay_distinct(score_texts):
    gold, predicted = "x" * 130 + "a", "x" * 130 + "b"
    report = score_texts(f"w/X/X/_/{gold}", f"w/X/X/_/{predicted}", tags="lemma")
    for output in (report.table(), report.to_html(), report._repr_html_()):
        assert gold in output
        assert predicted in output


def test_compare_reports_no_common_column_raises(score_texts):
    with pytest.raises(InputError, match="cannot be compared"):
        compare_reports(score_texts("a/NOUN/NN", "a/NOUN"), score_texts("a/NOUN/NN", "a/NN"))


def test_table_escapes_control_characters(score_texts):
    actual = str(score_texts("\x1b[2J/\x1bA b/B " * 20, "\x1b[2J/B b/B " * 20, name="\x1b[0m"))
    assert "\x1b" not in actual
    assert r"[\x1b[2J]" in actual


def test_import_does_not_load_pandas_or_jinja():
    code = "import sys, tagger.evaluation.cross_validation\n"
    code += "print({'pandas', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
