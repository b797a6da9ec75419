"""A column that is added to `COLUMNS` is learned and written, as docs/development.md says."""

import pytest

SCRIPT = """
import sys
from tagger.core import columns
columns.COLUMNS |= {"deprel": columns.ColumnSpec(("deprel",), "DEP", sys.argv[1] or None)}
import tagger
from tagger.cli import main
model = tagger.train("train.conllu")
print(model.model.lemma_columns)
model.save("model.tagger")
main(["tag", "-m", "model.tagger", "--text", "Go", "--to", "conllu"])
"""


@pytest.mark.parametrize("conllu_field", ["deprel", ""])
def test_new_column_is_learned_and_is_not_a_lemma_input(python, tmp_path, conllu_field):
    (tmp_path / "train.conllu").write_text("1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n" * 3)
    result = python("-c", SCRIPT, conllu_field, cwd=tmp_path, text=True)
    assert result.stdout.startswith("['upos']\n"), result.stderr
    assert "1\tGo\tgo\tVERB\t_\t_\t_\troot\t_\t_\n" in result.stdout
