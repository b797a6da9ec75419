"""Reading and writing the model archive."""

import io
import json
import pickle
import random
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tagger
from tagger import ModelError
from tagger.serialization import archive


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "my.tagger"


@pytest.fixture
def data(sample_tagger, serialize_model):
    return serialize_model(sample_tagger)


def load_bytes(path, data):
    path.write_bytes(data)
    return tagger.load(path)


def rewrite_manifest(data, edit):
    """Apply `edit` to the manifest in `data`, and recompute the checksum."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(buffer, "w") as target:
        manifest = json.loads(source.read("model.json"))
        edit(manifest)
        for name in source.namelist():
            content = json.dumps(manifest) if name == "model.json" else source.read(name)
            target.writestr(name, content, zipfile.ZIP_DEFLATED)
        target.comment = data[-8:]
    body = buffer.getvalue()[:-8]
    return body + archive._compute_checksum(body)


@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", "i2", "u4", "i8", "f4", "f8"]),
        arrays.array_shapes(min_dims=0, max_dims=2, min_side=0),
    ),
    st.sampled_from([[], ["s"]]),
)
def test_write_archive_any_array_round_trips(path, array, uncompressed):
    transposed = array.T.astype(array.dtype.str.replace("i", "u").replace("u8", "i8"))
    archive.write_archive(
        path, {"note": "é"}, {"s": {"array": array, "transposed": transposed}}, uncompressed
    )
    actual = pickle.loads(pickle.dumps(archive.Archive.from_file(path)))
    assert actual.header == {"note": "é"}
    np.testing.assert_array_equal(actual["s"]["array"], array, strict=True)
    np.testing.assert_array_equal(actual["s"]["transposed"], transposed, strict=True)


def test_save_loaded_model_writes_same_bytes(path, data, serialize_model):
    assert serialize_model(load_bytes(path, data)) == data


@given(st.binary(max_size=200), st.sampled_from([b"", b"PK", b"PK\x03\x04"]))
def test_load_arbitrary_bytes_raises(path, tail, head):
    with pytest.raises(ModelError, match=r"my\.tagger is not a model file"):
        load_bytes(path, head + tail)


def test_load_other_zip_raises(path):
    for member, content in [("notes.txt", "hello"), ("model.json", '{"format": "keras"}')]:
        with zipfile.ZipFile(path, "w") as file:
            file.writestr(member, content)
        with pytest.raises(ModelError, match="not a model file"):
            tagger.load(path)


def test_load_truncated_or_extended_file_raises(path, data):
    lengths = [*range(40, len(data), 997), *range(len(data) - 40, len(data))]
    for changed_data in [data + b"\n", *(data[:length] for length in lengths)]:
        with pytest.raises(ModelError, match=r"my\.tagger: .* truncated or damaged"):
            load_bytes(path, changed_data)


def test_from_bytes_changed_byte_raises(data):
    rng, directory = random.Random(0), data.index(b"PK\x01\x02")
    offsets = [*range(60), *range(directory, directory + 60), *range(len(data) - 30, len(data))]
    changes = [
        (offset, 1 << rng.randrange(8)) for offset in offsets + rng.sample(range(len(data)), 200)
    ]
    changes += [(directory + 10, method ^ 8) for method in (0, 12, 14, 93)]
    for offset, mask in changes:
        changed_data = data[:offset] + bytes([data[offset] ^ mask]) + data[offset + 1 :]
        with pytest.raises(ModelError, match=r"^(invalid model file my: |my is not a model)"):
            archive.Archive.from_bytes(changed_data, "my")


def test_load_newer_version_names_it(path, data):
    changed_data = rewrite_manifest(
        data, lambda manifest: manifest.update(version=archive.VERSION + 1)
    )
    with pytest.raises(ModelError, match=f"format version {archive.VERSION + 1}.*install a newer"):
        load_bytes(path, changed_data)


@pytest.mark.parametrize(
    ("index", "value", "message"),
    [
        (0, "no such member", "zip member 'no such member' is missing"),
        (1, "O", "upos/tag_shares has the invalid type 'O'"),
        (2, [-1], r"upos/tag_shares has .* shape \[-1\]"),
        (2, [1 << 40], "limit of 4 GB"),
        (2, [3], "upos/tag_shares has 3 items, expected 17"),
        (3, [99], "upos/tag_shares has an invalid byte plane"),
        (3, "all", "arrays has the wrong structure"),
    ],
)
def test_load_invalid_array_entry_raises(path, data, index, value, message):
    def set_entry(manifest):
        manifest["arrays"]["upos"]["tag_shares"][index] = value

    with pytest.raises(ModelError, match=rf"my\.tagger.*{message}"):
        load_bytes(path, rewrite_manifest(data, set_entry)).tag(["a"])


def test_load_missing_file_or_directory_raises(tmp_path):
    with pytest.raises(ModelError, match=r"no model missing.tagger: .* `tagger download`"):
        tagger.load("missing.tagger")
    with pytest.raises(ModelError, match="cannot read the model"):
        tagger.load(tmp_path)


@pytest.mark.parametrize("operation", ["save", "overwrite", "truncate", "delete"])
def test_loaded_model_file_changed_keeps_tags(tmp_path, sample_tagger, operation):
    path = tmp_path / "model.tagger"
    contents = sample_tagger.model.contents
    archive.write_archive(path, contents.header, contents, uncompressed=["upos"])
    original_bytes = path.read_bytes()
    model = tagger.load(path)

    if operation == "save":
        tagger.train([[("a", "X")]]).save(path)
    elif operation == "overwrite":
        path.write_bytes(bytes(len(original_bytes)))
    elif operation == "truncate":
        path.write_bytes(b"")
    else:
        path.unlink()

    text = "The ferry leaves at noon."
    assert model.tag_text(text) == sample_tagger.tag_text(text)
    model.save(path)
    assert path.read_bytes() == original_bytes


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_load_from_pipe_returns_model(python, data):
    code = "import tagger; print(tagger.load('/dev/stdin').predict([['the']]))"
    assert python("-c", code, input=data).stdout == b"[['DET']]\n"


def test_load_json_with_surrogates_and_infinity_keeps_values(path, sample_tagger):
    entries = {"title": "caf\udce9", "perplexity": float("inf")}
    sample_tagger.with_lexicon({"x\udce9": "VERB"}).with_card(entries).save(path)
    model = tagger.load(path)
    assert model.card.items() >= entries.items()
    assert model.predict([["x\udce9"]]) == [["VERB"]]


@pytest.mark.parametrize("columns", [["deprel"], ["upos", "deprel"]])
def test_load_unsupported_column_names_it(path, data, columns):
    changed_data = rewrite_manifest(data, lambda manifest: manifest["stages"].append(columns))
    with pytest.raises(ModelError, match=r"my\.tagger: .* column 'deprel': install a newer"):
        load_bytes(path, changed_data)


def test_load_unsupported_setting_names_it(path, data):
    changed_data = rewrite_manifest(data, lambda manifest: manifest["settings"].update(depth=2))
    with pytest.raises(ModelError, match=r"my\.tagger: .* setting 'depth': install a newer"):
        load_bytes(path, changed_data)


@pytest.mark.parametrize("pickled", [False, True])
def test_save_modified_model_keeps_unknown_parts(path, sample_tagger, pickled):
    contents = sample_tagger.model.contents
    sections = {**contents, "extra": {"values": np.arange(3)}}
    archive.write_archive(path, {**contents.header, "note": "kept"}, sections)
    model = tagger.load(path, lexicon={"fog": "ADJ"}).with_card({"title": "new"})
    (pickle.loads(pickle.dumps(model)) if pickled else model).save(path)
    actual = archive.Archive.from_file(path)
    assert set(actual) == {*sections, "lexicons"}
    assert actual["extra"]["values"].tolist() == [0, 1, 2]
    assert (actual.header["note"], actual.header["card"]["title"]) == ("kept", "new")


def test_save_oversized_card_raises(tmp_path, sample_tagger):
    with pytest.raises(ModelError, match="its card exceeds 16 MB"):
        sample_tagger.with_card({"title": "x" * (16 << 20)}).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
