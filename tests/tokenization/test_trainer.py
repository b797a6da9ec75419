import textwrap
from dataclasses import replace

import numpy as np
import pytest

from tagger.core.batch import Batch, Surface, Tagged, compute_offsets
from tagger.core.jit import Kernel
from tagger.tokenization import trainer
from tagger.tokenization.tokenizer import Tokenizer
from tagger.tokenization.trainer import TokenizerTrainer


def build_corpus(*sentences):
    return [[(word.replace("_", " "), "X") for word in line.split()] for line in sentences]


def as_bytes(tokenizer):
    return {
        (name, key): array.tobytes()
        for name, section in tokenizer.to_sections().items()
        for key, array in section.items()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Do avô. Na casa. DO AVÔ.", "De o avô . ¶ Em a casa . ¶ DE O AVÔ ."),
        ("Penteou-se à noite", "Penteou se a a noite"),
        ("PENTEOU-SE", "PENTEOU SE"),
        ("um guarda-sol na Av. Sul", "um guarda-sol em a Av. Sul"),
        ("Bo’s dog doesn’t", "Bo ’s dog does n’t"),
    ],
)
def test_trainer_small_corpus_generalizes_to_unseen_tokens(
    toy_tokenizer, format_words, text, expected
):
    assert format_words(toy_tokenizer, text) == expected


def test_tokenize_text_multiword_tokens_have_source_spans(toy_tokenizer):
    _, starts, ends, continues = toy_tokenizer.tokenize_text("do Ann's").surface
    assert (starts.tolist(), ends.tolist()) == ([0, 0, 3, 6], [2, 2, 6, 8])
    assert continues.tolist() == [False, True, False, True]


def test_trainer_ambiguous_token_is_split_by_context(train_from_markup, format_words):
    tokenizer = train_from_markup(["Ela nos viu|.", "Vive nos=em+os montes|."] * 8)
    assert format_words(tokenizer, "Ela nos ouviu nos montes") == "Ela nos ouviu em os montes"


def test_trainer_frequent_alphabetic_suffix_is_learned(train_from_markup, format_words):
    verbs = ["hacer", "poner", "comer", "beber", "tener", "leer", "romper"]
    corpus = [f"Quiere {verb}lo={verb}+lo solo en el pueblo con el modelo|." for verb in verbs]
    others = "Un hilo , un palo , un cielo , un suelo y un pelo|."
    assert (
        format_words(train_from_markup([*corpus, others]), "venderlo con hielo")
        == "vender lo con hielo"
    )


def test_trainer_annotation_error_is_not_learned(train_from_markup, format_words):
    assert format_words(train_from_markup(["The boys=boy+s room|."]), "Two boys") == "Two boys"


def test_trainer_clitics_as_separate_tokens_are_learned(train_from_markup, format_words):
    tokenizer = train_from_markup(["We do|n't see l'|homme or Ann|'s cat|.", "l'|eau|."] * 6)
    assert format_words(tokenizer, "Ann's cat isn't l'ami") == "Ann 's cat is n't l' ami"


def test_trainer_corpus_overrides_general_rules(train_from_markup, format_words):
    corpus = [f"A well|-|{word} sum of 40_000|." for word in ("known", "paid", "kept")] * 5
    assert format_words(train_from_markup(corpus), "A far-off 12 500") == "A far - off 12_500"


def test_trainer_corpus_without_spacing_learns_boundaries(train_tokenizer, format_words):
    corpus = build_corpus(
        "I do n't know Ann 's e-mail , Asst. Lee .", "She ca n't fix a well-made toy ."
    )
    expected = "Bo 's Asst. Ray is n't well-read ."
    assert format_words(train_tokenizer(corpus * 6), "Bo's Asst. Ray isn't well-read.") == expected


def test_trainer_treebank_without_space_after_splits_punctuation(train_from_markup, format_words):
    tokenizer = train_from_markup(["“ Stop , ” he said .", "Why ?"] * 20)
    assert format_words(tokenizer, "“Go,” he said. Why?") == "“ Go , ” he said . ¶ Why ?"


def test_trainer_few_words_with_spaces_are_protected(train_tokenizer, format_words):
    tokenizer = train_tokenizer(
        build_corpus("We met in Buenos_Aires .", "It was of_course warm of course .")
    )
    assert format_words(tokenizer, "Buenos Aires of course") == "Buenos_Aires of course"


def test_trainer_with_base_extends_it_without_mutation(
    toy_tokenizer, train_from_markup, format_words
):
    tokenizer = train_from_markup(
        ["Vai pelo=por+o rio|."], toy_tokenizer.with_protected_tokens(["C++"])
    )
    assert (
        format_words(tokenizer, "pelo rio do C++ na Av. Sul") == "por o rio de o C++ em a Av. Sul"
    )
    assert format_words(toy_tokenizer, "pelo") == "pelo"


def test_trainer_degenerate_corpus_builds_working_tokenizer():
    for sentences in [], [[]], [[""]], [["", " ", "a"], [], ["'s"]], [["\u0301", "\n"]], [["'"]]:
        tokenizer_trainer = TokenizerTrainer()
        tokenizer_trainer.add(Tagged(Batch.from_sentences(sentences), {}))
        assert tokenizer_trainer.build_tokenizer().tokenize_text("Two words").batch.words() == [
            "Two",
            "words",
        ]


def test_trainer_words_beyond_limit_are_ignored(monkeypatch, train_tokenizer):
    monkeypatch.setattr(trainer, "MAX_WORDS", 8)
    first = build_corpus("We do n't .", "Ask Asst. Lee .")
    assert as_bytes(train_tokenizer(first + build_corpus("Ann 's cat .") * 50)) == as_bytes(
        train_tokenizer(first)
    )


def test_trainer_batch_size_does_not_change_result():
    sentences = [f"Ann 's no. {index} is n't Asst. Lee 's .".split() for index in range(60)]
    results = []
    for batch_size in 7, 60:
        tokenizer_trainer = TokenizerTrainer()
        for start in range(0, 60, batch_size):
            tokenizer_trainer.add(
                Tagged(Batch.from_sentences(sentences[start : start + batch_size]), {})
            )
        results.append(as_bytes(tokenizer_trainer.build_tokenizer()))
    assert results[0] == results[1]


def test_trainer_compiled_kernels_match_interpreted(monkeypatch, train_from_markup):
    corpus = ["Ann's=Ann+'s no. 5|, do=de+o U.S. well|-|made|.", "Why|?", "The 40_000 ok"] * 4
    results = []
    for select in (
        (lambda kernel, _: kernel.run_interpreted),
        (lambda kernel, _: kernel.get_compiled()),
    ):
        monkeypatch.setattr(Kernel, "select_implementation", select)
        results.append(train_from_markup(corpus))
    assert as_bytes(results[0]) == as_bytes(results[1])
    assert not np.array_equal(results[0].weights, Tokenizer.create_default().weights)


ENGLISH = [
    "They ’re late and we ca n’t wait .",
    "She said no . ¶ We left .",
    "Pack fruit , e.g. pears , for Dr. Lee . ¶ Then rest .",
    "Prof. Ames met Sen. Ortiz , Mrs. Kim and J. K. Dunn at 9 a.m. on Jan. 5 .",
    "It sold 1,200 units in the U.S. last year . ¶ Prices rose 3.5 % .",
    "The boys ' coach wo n't come ; she 's ill .",
    "Council Approves The New Bridge In A Late Vote",
    "Did it work ? ¶ Yes ! ¶ I think so .",
]


@pytest.mark.parametrize("expected", ENGLISH)
@pytest.mark.parametrize(
    "transform", [str, str.lower, str.upper, lambda text: textwrap.fill(text, 16)]
)
def test_trainer_ewt_handles_any_case_and_line_wrapping(
    english_tokenizer, format_words, expected, transform
):
    text = expected.replace("¶ ", "")
    for suffix in ("’re", "n’t", "n't", "'", *".,;?!%"):
        text = text.replace(f" {suffix}", suffix)
    assert format_words(english_tokenizer, transform(text)).lower() == expected.lower()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“Shut the gate.” Nobody moved.", "“ Shut the gate . ” ¶ Nobody moved ."),
        ("“Why?” she asked.", "“ Why ? ” she asked ."),
        ('He said "go (now)" twice.', 'He said " go ( now ) " twice .'),
        ("'Fine,' he said.", "' Fine , ' he said ."),
        ("It cost $5—too much.", "It cost $ 5 — too much ."),
        ("A well-known e-mail cannot fail.", "A well - known e-mail can not fail ."),
        ("Notes\n\nThe ferry leaves the\nharbour.", "Notes ¶ The ferry leaves the harbour ."),
    ],
)
def test_trainer_ewt_splits_punctuation(english_tokenizer, format_words, text, expected):
    assert format_words(english_tokenizer, text) == expected


def test_trainer_prefix_rules_split_unseen_tokens(train_from_markup, format_words):
    nouns = ["ספר", "ילד", "עיר", "דרך", "גן", "דג", "עץ", "סוס"]
    corpus = [f"יש {noun} טוב ב{noun}=ב+{noun} וה{noun}=ו+ה+{noun} גדול|." for noun in nouns]
    tokenizer = train_from_markup([*corpus, "יש קיר ענן טוב|."])
    assert format_words(tokenizer, "יש בקיר והענן") == "יש ב קיר ו ה ענן"
    copy = Tokenizer.from_sections(tokenizer.to_sections())
    assert copy.tokenize_text("בקיר").surface.ends.tolist() == [1, 4]


def test_trainer_suffix_with_combining_marks_rewrites_stem(train_from_markup, format_words):
    stems = ["அவர", "பலர", "சிலர", "இவர", "தலைவர", "மன்னர", "வீரர"]
    tokenizer = train_from_markup([f"{stem}ும்={stem}்+உம் வந்தார்|." for stem in stems])
    assert format_words(tokenizer, "நண்பரும் வந்தார்") == "நண்பர் உம் வந்தார்"


def test_tokenize_text_rewritten_token_keeps_case(train_from_markup, format_words):
    tokenizer = train_from_markup(["Vive nell'=in+l'|acqua|."] * 8)
    assert format_words(tokenizer, "Nell'acqua") == "In l' acqua"
    assert format_words(tokenizer, "NELL'ACQUA") == "IN L' ACQUA"


def test_trainer_paragraph_label_on_every_sentence_is_ignored():
    corpus = Tagged(
        Batch.from_sentences([f"We saw {index} owls .".split() for index in range(40)]), {}
    )
    results = []
    for paragraphs in None, np.arange(40):
        tokenizer_trainer = TokenizerTrainer()
        tokenizer_trainer.add(replace(corpus, paragraphs=paragraphs))
        results.append(as_bytes(tokenizer_trainer.build_tokenizer()))
    assert results[0] == results[1]


def test_trainer_thai_treebank_without_spaces_ends_sentences_at_spaces():
    sentences = [["ฉัน", "กิน", "ข้าว", "ครับ"], ["เขา", "ไป", "ตลาด", "ครับ"]] * 20
    words = Batch.from_sentences(sentences)
    offsets = compute_offsets([len(word) for word in words.words()])
    text = "".join(words.words())
    surface = Surface(text, offsets[:-1], offsets[1:], np.zeros(words.word_count, np.bool_))
    tokenizer_trainer = TokenizerTrainer()
    tokenizer_trainer.add(Tagged(words, {}, surface=surface))
    assert (
        tokenizer_trainer.build_tokenizer()
        .tokenize_text("เขากินข้าวครับ ฉันไปตลาดครับ")
        .batch.sentence_count
        == 2
    )


def test_trainer_fully_spaced_treebank_splits_attached_punctuation(train_from_markup, format_words):
    corpus = ["Vive nell'=in+l' acqua del=di+il mare .", "Poi , torna a casa ."] * 30
    tokenizer = train_from_markup([*corpus, "Ecco|!"])
    expected = "In l' estate di il mare . ¶ Poi , a casa ."
    assert format_words(tokenizer, "Nell'estate del mare. Poi, a casa.") == expected
