import pytest

import tagger
from tagger.api.languages import detect_language_mismatch

GERMAN = "Der Hund schläft auf dem Sofa."


def get_warning(model, text):
    return detect_language_mismatch(model, model.tokenizer.tokenize_text(text).batch)


@pytest.mark.parametrize(
    ("expected_hint", "text"),
    [
        ("tagger download de", GERMAN),
        ("tagger download de", "Ich liebe dich."),
        ("tagger download fr", "Le chat dort sur le canapé."),
        ("tagger download fr", "C’est une belle journée."),
        ("tagger download es", "El perro duerme en la cocina y no quiere salir."),
        ("tagger download ru", "Собака спит."),
        ("tagger download uk", "Це дуже гарна книжка."),
        ("tagger download ja", "猫が窓の外を見ている。"),
        ("tagger download th", "วันนี้อากาศดี"),
        ("try -m zh", "我用iPhone拍照。"),
    ],
)
def test_language_mismatch_other_language_suggests_model(en, sample_tagger, expected_hint, text):
    assert expected_hint in get_warning(en, text)
    assert expected_hint in get_warning(sample_tagger, text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "omg lol smh @dave #mood 😂 ¯\\_(ツ)_/¯",
        "for el in os.listdir(de): del se[el]",
        "We flew from Rio de la Plata to Los Angeles.",
        "α + β = γ",
        "The sign said 禁止吸烟 in red.",
        "Die hard fans",
    ],
)
def test_language_mismatch_english_returns_none(en, sample_tagger, text):
    assert get_warning(en, text) is None
    assert get_warning(sample_tagger, text) is None


def test_language_mismatch_training_language_returns_none(zh, samples):
    german_model = tagger.train([[(word, "X") for word in GERMAN.split()]])
    assert get_warning(german_model, GERMAN) is None
    assert get_warning(zh, "我们都喜欢这本书。") is None
    assert get_warning(tagger.train(samples / "chinese.slash"), "他在我的家。") is None


def test_language_mismatch_uses_language_from_card(sample_tagger):
    german = sample_tagger.with_card({"language": "de"})
    assert get_warning(german, GERMAN) is None
    assert "try -m en" in get_warning(german, "This is the house that we like.")
