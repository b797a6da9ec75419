from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch, Tagged, Tags
from tagger.core.columns import COLUMNS
from tagger.evaluation.corpus import Corpus
from tagger.evaluation.report import Prediction, score_prediction


@pytest.fixture(scope="session")
def parse_tagged():
    """A function that parses lines of word/UPOS[/XPOS/FEATS/LEMMA] into a batch. `_` is blank."""

    def parse_text(text, **fields):
        rows = [[token.split("/") for token in line.split()] for line in text.split("\n")]
        _, *columns = zip(*(token for row in rows for token in row), strict=True)
        tags = {
            name: Tags.from_strings([None if tag == "_" else tag for tag in column])
            for name, column in zip(COLUMNS, columns, strict=False)
        }
        return Tagged(
            Batch.from_sentences([[token[0] for token in row] for row in rows]), tags, **fields
        )

    return parse_text


@pytest.fixture(scope="session")
def feats_cross_validation(tmp_path_factory):
    """Cross-validate a treebank whose line 33 has a wrong feature at the end of a long value.

    The value is not in sorted order, and has features that are not universal.
    """
    prefix = "Gender=Masc|Animacy=Inan|Aspect=Imp|Case=Nom|Definite=Ind|Degree=Pos|Mood=Ind|"
    prefix += "Number[psor]=Sing|Polarity=Pos|VerbForm=Part|Voice=Pass|"
    values = [prefix + "Number=Sing"] * 30
    values[16] = prefix + "Typo=Yes|Number=Plur"
    path = tmp_path_factory.mktemp("feats") / "my.conllu"
    path.write_text("".join(f"1\tw\t_\tADJ\t_\t{value}\t_\t_\t_\t_\n\n" for value in values))
    result = tagger.cross_validate(path, 3, tags="feats")
    return SimpleNamespace(result=result, gold=values[16], predicted=values[0])


@pytest.fixture(scope="session")
def score_texts(parse_tagged):
    """A function that scores a system against a gold, each a `parse_tagged` text or a batch."""

    def build_report(
        gold, system, *, raw=False, tags=None, confidence=None, name="system", **fields
    ):
        gold, system = (
            parse_tagged(side) if isinstance(side, str) else side for side in (gold, system)
        )
        if confidence is not None:
            system = replace(system, confidence={"upos": np.array(confidence, np.float32)})
        prediction = Prediction(name, Corpus.from_batches([system], raw), **fields)
        return score_prediction(
            Corpus.from_batches([gold], raw), "gold", prediction, tags and [tags]
        )

    return build_report
