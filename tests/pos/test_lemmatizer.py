import pickle
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tagger
from tagger.core.batch import Batch, Tagged, Tags
from tagger.pos.estimation.lemma_rules import LemmaRule, derive_rule, may_be_name
from tagger.pos.lemmatization.casing import CAPITALIZE, KEEP_CASE, TO_LOWERCASE

ROWS = """dogs dog NOUN, cats cat NOUN, Hats hat NOUN, cities city NOUN, ladies lady NOUN,
parties party NOUN, geese goose NOUN, movie movie NOUN, saw saw NOUN, saw see VERB, cafés café NOUN,
gewerk werk VERB, gespeel speel VERB, gekook kook VERB, Paris Paris PROPN, Athens Athens PROPN"""


def build_corpus(rows):
    words, lemmas, upos = zip(*rows, strict=True)
    tags = {"upos": Tags.from_strings(upos), "lemma": Tags.from_strings(lemmas)}
    return [Tagged(Batch.from_sentences([[word] for word in words]), tags)]


def predict_lemma(model, word, upos):
    input_tags = {"upos": Tags.from_strings([upos]).remap_ids(model.tag_set())}
    annotated = model.model.annotate(
        Batch.from_sentences([[word]]), ["lemma"], input_tags=input_tags
    )
    return annotated.tags["lemma"].strings()[0]


@pytest.fixture(scope="module")
def model():
    return tagger.train(build_corpus([row.split() for row in ROWS.split(",")]))


@pytest.mark.parametrize(
    ("word", "upos", "expected"),
    [
        ("geese", "NOUN", "goose"),
        ("GEESE", "NOUN", "goose"),
        ("saw", "NOUN", "saw"),
        ("saw", "VERB", "see"),
        ("blorfs", "NOUN", "blorf"),
        ("Ponies", "NOUN", "pony"),
        ("movies", "NOUN", "movie"),  # A known lemma outranks a more probable rule.
        ("gedans", "VERB", "dans"),
        ("Naples", "PROPN", "Naples"),
        ("paris", "PROPN", "Paris"),
        ("PARIS", "PROPN", "Paris"),
        (unicodedata.normalize("NFD", "cafés"), "NOUN", "café"),
        ("s", "NOUN", "s"),
        ("", "NOUN", ""),
    ],
)
def test_lemmatizer_word_and_tag_returns_expected_lemma(model, word, upos, expected):
    assert predict_lemma(model, word, upos) == expected


def test_lemmatizer_words_spelled_as_their_tags_keep_own_lemmas(model):
    lemmas = [predict_lemma(model, tag, tag).lower() for tag in ("NOUN", "VERB")]
    assert lemmas == ["noun", "verb"]


def test_derive_rule_word_and_lemma_keeps_longest_stem():
    assert derive_rule("Cities", "city") == (LemmaRule("", "ies", "y"), TO_LOWERCASE)
    assert derive_rule("Romans", "Roman") == (LemmaRule("", "s", ""), KEEP_CASE)
    assert derive_rule("romans", "Roman") == (LemmaRule("", "s", ""), CAPITALIZE)
    assert derive_rule("najlepší", "lepší") == (LemmaRule("naj", "", ""), TO_LOWERCASE)


@given(
    st.dictionaries(
        st.text("abAB’é", min_size=1, max_size=8),
        st.text("abAB'é", min_size=1, max_size=8),
        min_size=1,
        max_size=5,
    )
)
def test_lemmatizer_training_word_returns_gold_lemma(lemmas):
    assume(not any(map(may_be_name, lemmas, lemmas.values(), strict=True)))
    model = tagger.train(build_corpus([(word, lemma, "X") for word, lemma in lemmas.items()]))
    assert model.predict([list(lemmas)], "lemma") == [list(lemmas.values())]


def test_lemmatizer_after_refine_save_and_retrain_keeps_lemmas(model, tmp_path):
    model.refine([["dogs", "saw"]]).save(tmp_path / "m")
    extended = tagger.train(build_corpus([("mice", "mouse", "NOUN")]), base=tmp_path / "m")
    actual = [predict_lemma(extended, word, "NOUN") for word in ("mice", "geese")]
    assert actual == ["mouse", "goose"]
    assert tagger.train([[("a", "DET")]], base=extended).columns == ("upos", "lemma")
    assert tagger.train(base=extended, tags="upos").columns == ("upos",)


def test_token_pickled_includes_lemma_but_not_model(model):
    token = model.tag_text("geese")[0][0]
    pickled = pickle.dumps(token)
    assert len(pickled) < 300
    assert (pickle.loads(pickled), pickle.loads(pickled).lemma, token.feats) == (
        token,
        "goose",
        None,
    )


def test_train_lemma_without_pos_column_raises():
    with pytest.raises(tagger.UsageError, match="--tags upos,lemma"):
        tagger.train([[("a", "X")]], tags="lemma")


def test_probabilities_lemma_column_raises(model):
    with pytest.raises(tagger.UsageError, match="no probability"):
        model.probabilities(["dogs"], "lemma")


def test_lemmatizer_first_part_of_split_word_ignores_whole_word_lemma():
    rows = [("any", "anyone", "PRON"), ("one", None, "X"), ("we", "we", "PRON")]
    assert predict_lemma(tagger.train(build_corpus(rows)), "any", "PRON") == "any"


def test_lemmatizer_single_consonant_skips_doubled_consonant_rule():
    rows = [("stopped", "stop"), ("dropped", "drop"), ("walked", "walk"), ("asked", "ask")]
    model = tagger.train(build_corpus([(*row, "VERB") for row in rows]))
    actual = [predict_lemma(model, word, "VERB") for word in ("bopped", "burped")]
    assert actual == ["bop", "burp"]


def train_on_conllu(tmp_path, rows, **arguments):
    """Train on one-word sentences of "word lemma UPOS [FEATS]"."""
    lines = []
    for row in rows:
        word, lemma, upos, feats, *_ = [*row.split(), "_"]
        lines.append(f"1\t{word}\t{lemma}\t{upos}\t_\t{feats}\t0\troot\t_\t_\n\n")
    (tmp_path / "corpus.conllu").write_text("".join(lines), "utf-8")
    return tagger.train(tmp_path / "corpus.conllu", **arguments)


def train_on_pairs(text, upos):
    return tagger.train(build_corpus([(*pair.split(), upos) for pair in text.split(", ")]))


@pytest.mark.parametrize("tags", [None, "upos,lemma"])
def test_train_typo_teaches_no_lemma(tmp_path, tags):
    rows = ["walked walk VERB Tense=Past", "asked ask VERB Tense=Past"]
    rows += ["leaned learn VERB Tense=Past|Typo=Yes"] * 3 + ["nt not PART Typo=Yes"]
    model = train_on_conllu(tmp_path, rows, tags=tags)
    assert predict_lemma(model, "leaned", "VERB") == "lean"
    assert predict_lemma(model, "nt", "PART") == "not"


def test_train_typo_teaches_no_typo_feature(tmp_path):
    model = train_on_conllu(tmp_path, ["leaned learn VERB Tense=Past|Typo=Yes", "fo go X Typo=Yes"])
    assert model.predict([["leaned"], ["fo"]], "feats") == [["Tense=Past"], ["_"]]


@pytest.mark.parametrize("word", ["Capt.", "Pimenov", "Bec"])
def test_lemmatizer_abbreviations_teach_no_rule(word):
    pairs = "Sept. September, Nov. November, Dec. December, Nov November, Dec December, Rome Rome"
    model = train_on_pairs(pairs, "PROPN")
    assert predict_lemma(model, word, "PROPN") == word
    assert predict_lemma(model, "Sept.", "PROPN") == "September"


def test_lemmatizer_rule_of_one_lemma_applies_only_if_result_is_known():
    model = train_on_pairs("geese goose, moose moose, cat cat", "NOUN")
    actual = [predict_lemma(model, word, "NOUN") for word in ("cheese", "meese")]
    assert actual == ["cheese", "moose"]


def test_lemmatizer_attested_lemma_outranks_frequent_rule():
    pairs = "convida convidar, duvida duvidar, cuida cuidar, valida validar, decidiu decidir"
    model = train_on_pairs(f"{pairs}, abra abrir, parta partir", "VERB")
    assert predict_lemma(model, "Decida", "VERB") == "decidir"


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [("1,000 1000, 25,000 25000", "1000000.125"), ("1,000 1,000", "1,000,000.125")],
)
def test_lemmatizer_grouped_number_follows_corpus_convention(pairs, expected):
    model = train_on_pairs(pairs, "NUM")
    assert predict_lemma(model, "1,000,000.125", "NUM") == expected
    assert predict_lemma(model, "7,5", "NUM") == "7,5"


@pytest.mark.parametrize("word", ["νόμος", "Νόμος", "ΝΌΜΟΣ", "νόμου"])
def test_lemmatizer_greek_keeps_final_sigma(word):
    pairs = "λόγος λόγος, Δρόμος δρόμος, ΧΡΌΝΟΣ χρόνος, λόγου λόγος, δρόμου δρόμος"
    assert predict_lemma(train_on_pairs(pairs, "NOUN"), word, "NOUN") == "νόμος"


@pytest.mark.parametrize(
    ("word", "upos", "expected"),
    [
        ("Irmaklar", "NOUN", "ırmak"),
        ("İnsanlar", "NOUN", "insan"),
        ("KAPI", "NOUN", "kapı"),
        ("istanbul", "PROPN", "İstanbul"),
        ("Isparta", "PROPN", "Isparta"),
    ],
)
def test_lemmatizer_turkish_keeps_dotted_and_dotless_i(word, upos, expected):
    rows = ["Işıklar ışık NOUN", "Atlar at NOUN", "su su NOUN", "İstanbul İstanbul PROPN"]
    model = tagger.train(build_corpus([row.split() for row in rows]))
    assert predict_lemma(model, word, upos) == expected


def build_sentences(text):
    """Build a corpus from lines of word/UPOS or word/UPOS/lemma."""
    sentences = [[token.split("/") for token in line.split()] for line in text]
    tokens = [token for sentence in sentences for token in sentence]
    tags = {
        "upos": Tags.from_strings([token[1] for token in tokens]),
        "lemma": Tags.from_strings([token[2] if token[2:] else token[0] for token in tokens]),
    }
    return [Tagged(Batch.from_sentences([[token[0] for token in s] for s in sentences]), tags)]


HOMOGRAPHS = [
    *["she/PRON 's/AUX/be tall/ADJ", "he/PRON 's/AUX/be never/ADV late/ADJ"] * 6,
    *["she/PRON 's/AUX/have eaten/VERB/eat", "he/PRON 's/AUX/have gone/VERB/go"] * 4,
    *["on/ADP Mar/PROPN/March 5/NUM", "Ann/PROPN Lee/PROPN", "9/NUM"],
]


@pytest.mark.parametrize("rescore", [True, False])
@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("she 's never gone", "she have never go"),
        ("he ’s eaten", "he have eat"),
        ("he 's tall", "he be tall"),
        ("Mar 9", "March 9"),
        ("Mar Lee", "Mar Lee"),
    ],
)
def test_lemmatizer_homograph_follows_context(sentence, expected, rescore, tmp_path):
    tagger.train(build_sentences(HOMOGRAPHS), rescore=rescore).save(tmp_path / "model")
    assert tagger.load(tmp_path / "model").predict([sentence.split()], "lemma") == [
        expected.split()
    ]


def test_lemmatizer_context_stops_at_sentence_end():
    model = tagger.train(build_sentences(HOMOGRAPHS))
    assert model.predict([["on", "Mar"], ["5"]], "lemma") == [["on", "Mar"], ["5"]]


def test_train_with_base_keeps_homograph_weights():
    base = tagger.train(build_sentences(HOMOGRAPHS))
    model = tagger.train(build_sentences(["we/PRON ran/VERB/run"]), base=base)
    assert model.predict([["he", "'s", "gone"]], "lemma") == [["he", "have", "go"]]


def test_lemmatizer_typographic_variants_keep_their_own_lemmas():
    sentences = ["“/PUNCT l’/DET a/NOUN", "\"/PUNCT l'/DET a/NOUN"] * 5
    model = tagger.train(build_sentences(sentences))
    words = [["“", "l’", "a"], ['"', "l'", "a"]]
    assert model.predict(words, "lemma") == words


def test_lemmatizer_elision_rule_needs_the_preceding_letters():
    model = train_on_pairs("mornin' morning, evenin' evening, cat cat", "NOUN")
    actual = [predict_lemma(model, word, "NOUN") for word in ("puddin'", "workers'")]
    assert actual == ["pudding", "workers'"]
