"""Compiling the kernels before they are needed."""

import contextlib
import io
import tempfile
from pathlib import Path

from tagger.api.file_tagging import FileTagger
from tagger.api.large_inputs import SAMPLE_TEXT
from tagger.api.lexicons import apply_lexicon
from tagger.api.tagger import Tagger, load
from tagger.core.batch import Batch
from tagger.core.jit import compile_called_kernels
from tagger.formats.lexicon_entries import LexiconEntry
from tagger.formats.options import ReadOptions
from tagger.formats.registry import FORMATS, LiteralText
from tagger.models import BUNDLED_MODELS

_LEXICON = frozendict({"warm up": {"upos": "VERB", "lemma": "warm up"}})
_WEIGHTED_WORD = LexiconEntry("这本书", (), frequency=100)  # As in a jieba dictionary.
_WORDS = ("We", "ca", "n't", "warm up", "R&amp;D", "cafe\u0301s", ".")
_PATTERN = '[upos="ADJ"]* [lemma="z.*"%c]'


def warm_up() -> None:
    """Compile everything that tags, searches or counts, so that no later call waits for it.

    The machine code serves every model, and is cached on disk for later processes. The kernels of
    training, refinement, evaluation and `HMM` are left to compile when a job needs them.
    """
    # These calls are small, so they are interpreted. That reveals each kernel's argument types.
    for name in BUNDLED_MODELS:
        tagger = load(name, lexicon=_LEXICON)
        _tag_samples(Tagger(apply_lexicon(tagger.model, tagger.tokenizer, [_WEIGHTED_WORD]), name))
    tagger = load()
    tagger.lemmatize("geese", "NOUN")
    tagger.search(_PATTERN, [SAMPLE_TEXT])
    tagger.count([SAMPLE_TEXT], "lemma,upos", against=[" ".join(_WORDS)], ignore_case=True)
    # A read-only container may have no temporary directory. It loads these kernels on first use.
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory() as directory:
        _tag_files(tagger, Path(directory))
    compile_called_kernels()


def _tag_samples(tagger: Tagger) -> None:
    columns = tagger.model.available_columns
    tokenized = tagger.tokenizer.tokenize_text(f"{SAMPLE_TEXT} 我们都喜欢这本书。")
    for batch in (tokenized.batch, Batch.from_sentences([_WORDS])):
        for confidence in (False, True):
            tagger.annotate(batch, columns, confidence=confidence)
        tagger.model.disable_rescoring().annotate(batch, columns[:1], "viterbi")
    tagger.probabilities(_WORDS, "xpos")
    tagger.explain(SAMPLE_TEXT)


def _tag_files(tagger: Tagger, directory: Path) -> None:
    """Write and read each text format. The binary formats have no kernels of their own."""
    for file_format in FORMATS:
        if file_format.writer_class and not file_format.is_binary:
            path = directory / file_format.name
            FileTagger(tagger, to=file_format.name).to_file([LiteralText(SAMPLE_TEXT)], path)
            if file_format.read_chunks:
                reader = FileTagger(tagger, ReadOptions(file_format.name))
                reader.to_stream([path], io.BytesIO())
    path = directory / "texts.csv"
    path.write_text(f"id,text\n1,{SAMPLE_TEXT}\n", "utf-8")
    reader = FileTagger(tagger, ReadOptions(text_column="text"), "csv", confidence=True)
    reader.to_stream([path], io.BytesIO())
