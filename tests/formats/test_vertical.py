import re
from xml.etree import ElementTree

from tagger.formats.corpus import read_corpus

ALL_COLUMNS = ["upos", "xpos", "feats", "lemma"]


def test_vertical_writer_marks_texts_paragraphs_and_sentences(tag_source):
    assert tag_source("Go & go.\n\nA", to="vertical", columns=["upos", "feats", "lemma"]) == (
        '<text id="text_1" path="text">\n<p>\n<s>\n'
        "Go\tADJ\tgo\n&amp;\tVERB\t&amp;\ngo\tADJ\tgo\n<g/>\n.\tVERB\t.\n</s>\n"
        "</p>\n<p>\n<s>\nA\tVERB\ta\n</s>\n</p>\n</text>\n"
    )


def test_vertical_writer_any_chunk_size_gives_same_xml(tag_source, save_file, set_chunk_size):
    files = [
        save_file("\n\n1 < 2. We left.\n\n" * 9, 'a "&".txt'),
        save_file("", "b"),
        save_file("Go", "c"),
    ]
    expected = tag_source(files, to="vertical", columns=ALL_COLUMNS)
    texts = ElementTree.fromstring(f"<all>{expected}</all>")
    assert [(text.get("path"), len(text)) for text in texts] == [
        (str(files[0]), 9),
        (str(files[2]), 1),
    ]
    assert all(re.fullmatch(r"[A-Za-z0-9_]+", text.get("id")) for text in texts)
    set_chunk_size(7)
    assert tag_source(files, to="vertical", columns=ALL_COLUMNS, thread_count=2) == expected


def test_rewrite_vertical_keeps_entities_and_glue(tag_source, save_file):
    text = "<doc>\n<s>\nR&amp;D\t{}\n<g/>\n&lt;\t{}\nR&D\t{}\n</s>\n</doc>\n"
    path = save_file(text.format("X", "X", "X"), "a.vrt")
    (tagged,) = read_corpus(path)
    assert (tagged.batch.words(), tagged.surface.text) == (["R&D", "<", "R&D"], "R&D< R&D ")
    assert tag_source(path) == text.format("NOUN", "VERB", "NOUN")


def test_vertical_text_ids_are_unique_for_similar_paths(tag_source, save_file):
    output = tag_source(
        [save_file("Go", name) for name in ("a-b", "a_b", "雨", "雪")], to="vertical"
    )
    assert len({text.get("id") for text in ElementTree.fromstring(f"<a>{output}</a>")}) == 4


def test_vertical_from_conllu_keeps_ids_and_multiword_forms(tag_source):
    blanks = "\t_" * 7
    conllu = (
        "# newdoc id = blog/1\n# sent_id = s1\n"
        f"1-2\tdo{blanks}\tSpaceAfter=No\n1\tde{blanks}\t_\n2\to{blanks}\t_\n3\t!{blanks}\t_\n"
    )
    output = tag_source(conllu, "conllu", to="vertical", columns=["upos"])
    assert re.sub(r"\t.*", "", output) == (
        '<text id="blog_1_1" path="text" newdoc_id="blog/1">\n<p>\n<s sent_id="s1">\n'
        '<mwt form="do">\nde\no\n</mwt>\n<g/>\n!\n</s>\n</p>\n</text>\n'
    )
