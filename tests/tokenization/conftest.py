import pytest

from recipes.english_tokenizer import build_tokenizer
from tagger.formats.corpus import read_corpus
from tagger.tokenization.trainer import TokenizerTrainer


def _train_tokenizer(source, base=None):
    trainer = TokenizerTrainer(base)
    for sentences in read_corpus(source):
        trainer.add(sentences)
    return trainer.build_tokenizer()


@pytest.fixture(scope="session")
def train_tokenizer():
    """A function that trains a tokenizer on anything that `read_corpus` accepts."""
    return _train_tokenizer


@pytest.fixture(scope="session")
def train_from_markup(tmp_path_factory):
    """A function that trains a tokenizer on sentences in a compact markup.

    "|" is a token boundary without a space, "_" is a space in a word, and "do=de+o" is a multiword
    token.
    """

    def to_conllu(sentence):
        rows, word_id = [], 1
        for chunk in sentence.split():
            tokens = chunk.replace("_", " ").split("|")
            for position, token in enumerate(tokens, 1):
                misc = "_" if position == len(tokens) else "SpaceAfter=No"
                written, _, parts = token.partition("=")
                words = parts.split("+") if parts else [written]
                if parts:
                    rows.append([f"{word_id}-{word_id + len(words) - 1}", written, *"_" * 7, misc])
                for word in words:
                    rows.append([str(word_id), word, "_", "X", *"_" * 5, "_" if parts else misc])
                    word_id += 1
        return "".join("\t".join(row) + "\n" for row in rows) + "\n"

    def train(sentences, base=None):
        path = tmp_path_factory.mktemp("corpus") / "train.conllu"
        path.write_text("".join(map(to_conllu, sentences)), "utf-8")
        return _train_tokenizer(path, base)

    return train


@pytest.fixture(scope="session")
def format_words():
    """A function that tokenizes a text, with " ¶ " between sentences and "_" for a word's space."""

    def format_text(tokenizer, text, **options):
        batch = tokenizer.tokenize_text(text, **options).batch
        words = [word.replace(" ", "_") for word in batch.words()]
        return " ¶ ".join(map(" ".join, batch.by_sentence(words)))

    return format_text


@pytest.fixture(scope="session")
def mark_sentences():
    """A function that inserts "‖" into a text before each sentence except the first."""

    def mark_text(tokenizer, text):
        tokenized = tokenizer.tokenize_text(text)
        for start in tokenized.surface.starts[tokenized.batch.sentences[-2:0:-1]]:
            text = f"{text[:start]}‖{text[start:]}"
        return text

    return mark_text


@pytest.fixture(scope="session")
def recipe_tokenizer(treebanks):
    """The English model's tokenizer, as its recipe trains it."""
    return build_tokenizer()


@pytest.fixture(scope="session")
def english_tokenizer(treebanks):
    return _train_tokenizer(treebanks / "en_ewt/train.conllu.gz")


@pytest.fixture(scope="session")
def chinese_tokenizer(treebanks):
    return _train_tokenizer(treebanks / "zh_gsdsimp/train.conllu.gz")


@pytest.fixture(scope="session")
def toy_tokenizer(train_from_markup):
    """A tokenizer with abbreviations, clitics, rewritten tokens and suffix rules."""
    return train_from_markup(
        [
            "A casa do=de+o avô fica na=em+a Av. Norte|.",
            "Ele lavou-se=lavou+se e vestiu-se=vestiu+se à=a+a pressa|.",
            "We don't=do+n't sell Ann's=Ann+'s guarda-chuva|.",
        ]
        * 3
    )


@pytest.fixture(scope="session")
def toy_chinese_tokenizer(train_tokenizer):
    sentences = ["我们 喜欢 学习 汉语 。", "老师 在 图书馆 看 书 。", "他们 也 喜欢 看 电影 。"]
    return train_tokenizer(
        [[(word, "X") for word in sentence.split()] for sentence in sentences * 4]
    )
