import shutil

import pytest

import tagger
from tagger.api import large_inputs, word_lists
from tagger.api.chunk_tagging import build_read_context
from tagger.cli import main, warm_up
from tagger.core.compilation import cache
from tagger.formats.options import ReadOptions
from tagger.formats.registry import open_input

# Any kernel that is interpreted or compiled fails the script.
SERVER_SCRIPT = """
import sys, tagger
from pathlib import Path
from tagger.cli import main
from tagger.core import jit

jit.Kernel.run_interpreted = None
text = "- We can't see the Zorbles' café &amp; bar.\\n" * 50
words = text.split()
Path("jieba.txt").write_text("确实在理 50 v\\n", "utf-8")
for model in (tagger.load("en"), tagger.load("en", rescore=False), tagger.load("en", ["café"])):
    [(token.lemma, token.feats, token.xpos) for token in model.tag_text(text)[0]]
    model.tag(words, "xpos", "posterior"), model.predict([words] * 20), model.probabilities(words)
    model.noun_chunks(text), model.lemmatize("mice"), model.explain(words)
    model.search('"We" []+', text), model.count(text, "lemma", pattern='[upos="VERB"]')
tagger.load("zh", "jieba.txt").tag_text("他说的确实在理。" * 50), tagger.pos_tag(words)
for path in sorted(Path(sys.argv[1]).glob("english.*")):
    assert main(["tag", str(path), "--confidence", "--to", "conllu", "-o", "out.conllu"]) == 0
    assert main(["count", str(path), "--by", "upos"]) == 0
assert jit._scheduler.pool is None
"""


def test_warm_up_copied_cache_leaves_nothing_to_compile(python, samples, tmp_path):
    assert python("-m", "tagger", "warm-up").returncode == 0
    # The copies have other paths and modification times, as in an unpacked image.
    ignore = shutil.ignore_patterns("__pycache__")
    options = {"copy_function": shutil.copyfile, "ignore": ignore}
    shutil.copytree(tagger.__path__[0], tmp_path / "tagger", **options)
    (tmp_path / "cache/hmm-tagger").mkdir(parents=True)
    for directory in cache.iter_cache_directories():
        for path in directory.glob("*.kernel"):
            shutil.copyfile(path, tmp_path / "cache/hmm-tagger" / path.name)
    env = {"TAGGER_COMPILE_AFTER": "0", "NUMBA_CACHE_DIR": "cache", "PYTHONPATH": str(tmp_path)}
    process = python("-c", SERVER_SCRIPT, samples, env=env, cwd=tmp_path, text=True)
    assert process.returncode == 0, process.stderr


def test_warm_up_command_unwritable_cache_fails(monkeypatch, capsys):
    monkeypatch.setattr(warm_up, "warm_up", lambda: None)
    monkeypatch.setattr(warm_up, "has_unsaved_code", lambda: True)
    assert main(["warm-up"]) == 1
    assert "was not cached" in capsys.readouterr().err


@pytest.mark.parametrize("is_tokenized", [False, True])
@pytest.mark.parametrize("is_compiling", [False, True])
def test_prepare_for_input_tags_sample_only_while_compiling(
    monkeypatch, en, is_compiling, is_tokenized
):
    batches = []
    monkeypatch.setattr(large_inputs, "expect_work", lambda seconds: True)
    monkeypatch.setattr(large_inputs, "is_compiling", lambda: is_compiling)
    large_inputs.prepare_for_input(10**7, batches.append, None if is_tokenized else en.tokenizer)
    assert [batch.words()[0] for batch in batches] == ["We"] * is_compiling


@pytest.mark.parametrize(("name", "expected"), [("a.txt", 400), ("a.html", 0)])
def test_estimate_min_char_count_only_plain_text_has_bound(en, tmp_path, name, expected):
    (tmp_path / name).write_text("Geese flew. " * 100)
    opened = open_input(tmp_path / name, build_read_context(en, ReadOptions()))
    assert large_inputs.estimate_min_char_count(opened) == expected


@pytest.mark.parametrize(("sentence_count", "expected"), [(3, []), (5, [2.0])])
def test_predict_declares_work_only_for_several_groups(monkeypatch, en, sentence_count, expected):
    actual = []
    monkeypatch.setattr(word_lists, "_WORDS_PER_TASK", 3)
    monkeypatch.setattr(large_inputs, "expect_work", actual.append)
    en.predict([["Hi"]] * sentence_count)
    assert actual == pytest.approx(expected)
