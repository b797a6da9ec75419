"""`tagger download` and `tagger corpora get`, against a mirror on this machine."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from xopen import xopen

import tagger
from tagger.cli import corpora, download, main
from tagger.corpora import downloads, http_client, treebanks


def build_conllu(*sentences):
    lines = []
    for sentence in sentences:
        lines.append("# sent_id = 1")
        for word_id, token in enumerate(sentence.split(), 1):
            word, tag = token.split("/")
            lines.append(f"{word_id}\t{word}\t_\t{tag}" + "\t_" * 6)
        lines.append("")
    return "\n".join([*lines, ""]).encode()


FILES = {
    "train-a": build_conllu("der/DET Hund/NOUN bellt/VERB"),
    "train-b": build_conllu("sie/PRON liest/VERB", "sie/PRON lacht/VERB"),
    "test": build_conllu("der/DET Hund/NOUN lacht/VERB", "sie/X"),
}
BLOBS = {
    part: hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest() for part, body in FILES.items()
}
TINY_TREEBANK = treebanks.Treebank(
    "de_tiny", "German-Tiny", "abc", "CC BY-NC", False, "Nobody", 7, BLOBS
)
OTHER_TREEBANK = TINY_TREEBANK._replace(name="de_other", license="CC0", commercial=True)

# Failure responses, as (status, body, Content-Length).
UNAVAILABLE, NOT_FOUND = (503, b"", 0), (404, b"", 0)
INTERRUPTED, TRUNCATED = (200, FILES["test"][:9], 99), (200, FILES["test"][:9], 9)
SIGN_IN = (200, b"<html>Sign in</html>\n\n", 22)


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        body = self.server.files[self.path.removesuffix(".conllu").partition("-ud-")[2]]
        failures = self.server.failures
        status, body, length = (failures and failures.pop(0)) or (200, body, len(body))
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    for module in (treebanks, corpora, download):
        monkeypatch.setattr(
            module, "load_catalogue", lambda: {"de_tiny": TINY_TREEBANK, "de_other": OTHER_TREEBANK}
        )
    monkeypatch.setattr(http_client._RETRY, "backoff_factor", 0)
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TAGGER_CORPORA", raising=False)
    with HTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.paths, server.failures, server.files = [], [], dict(FILES)
        monkeypatch.setenv("TAGGER_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def list_file_names(directory):
    return sorted(path.name for path in directory.rglob("*") if path.is_file())


def test_download_language_installs_model_for_offline_use(mirror, capsys):
    assert main(["tag", "-m", "de", "--text", "sie liest"]) == 1
    assert "tagger download de" in capsys.readouterr().err
    assert not mirror.paths

    assert main(["download", "de"]) == 0
    assert "CC BY-NC. Commercial use is NOT allowed." in capsys.readouterr().err
    assert mirror.paths == [f"/UD_German-Tiny/abc/de_tiny-ud-{part}.conllu" for part in FILES]

    assert main(["tag", "-m", "de", "--text", "sie bellt"]) == 0
    assert capsys.readouterr() == ("sie/PRON bellt/VERB\n", "")
    card = tagger.download("German", quiet=True).card
    assert capsys.readouterr() == ("", "")
    assert len(mirror.paths) == 3
    assert card["scores"] == ["German-Tiny test split, gold tokens: UPOS 75.00"]
    assert "Nobody" in card["data"][0]
    assert "NOT allowed" in card["licence"][0]


def test_download_without_arguments_lists_installed_models(capsys):
    tagger.download("de_other")
    assert main(["download"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:3]]
    assert [(row[0], *row[-2:]) for row in rows] == [("de", "NO", "-"), ("de_other", "yes", "yes")]


def test_load_language_uses_first_installed_model():
    tagger.download("de_other")
    assert tagger.load("de").card["title"].startswith("de_other")
    tagger.download("de")
    assert tagger.load("de").card["title"].startswith("de_tiny")
    assert tagger.load("de_other").card["title"].startswith("de_other")


def test_load_name_prefers_file_but_not_directory(tmp_path, monkeypatch, sample_tagger):
    monkeypatch.chdir(tmp_path)
    tagger.download("de")
    Path("de").mkdir()
    sample_tagger.save("de_tiny")
    assert "title" in tagger.load("de").card
    assert "title" not in tagger.load("de_tiny").card


def test_download_transient_failures_are_retried(mirror):
    mirror.failures = [UNAVAILABLE, INTERRUPTED, UNAVAILABLE]
    assert tagger.download("de").tag(["bellt"]) == [("bellt", "VERB")]


@pytest.mark.parametrize(
    ("failures", "message"),
    [
        ([NOT_FOUND], "answered 404"),
        ([UNAVAILABLE] * 4, "answered 503"),
        ([INTERRUPTED] * 4, "transfer was interrupted"),
        ([TRUNCATED], f"checksum mismatch: expected {BLOBS['train-b']}, got "),
        ([SIGN_IN], "sign-in"),
    ],
)
def test_download_failure_keeps_complete_files_and_resumes(mirror, tmp_path, failures, message):
    mirror.failures = [None, *failures]
    with pytest.raises(tagger.InputError, match=message):
        tagger.download("de")
    assert list_file_names(tmp_path) == ["train-a.conllu"]
    mirror.paths.clear()
    tagger.download("de")
    assert len(mirror.paths) == 2


def test_download_stopped_server_or_invalid_url_raises(mirror, monkeypatch):
    mirror.shutdown()
    mirror.server_close()
    with pytest.raises(tagger.InputError, match="cannot reach"):
        tagger.download("de")
    monkeypatch.setenv("TAGGER_MIRROR", "mirror")
    with pytest.raises(tagger.InputError, match="must start with http"):
        tagger.download("de")


def test_download_corrupt_cache_is_repaired(mirror, tmp_path):
    tagger.download("de")
    for path in (tmp_path / "models/de_tiny.tagger", tmp_path / "corpora/de_tiny/train-b.conllu"):
        path.write_bytes(path.read_bytes()[:50])
    assert tagger.download("de").tag(["sie"]) == [("sie", "PRON")]
    assert len(mirror.paths) == 4


def test_download_user_file_is_used_only_if_checksum_matches(mirror, tmp_path, monkeypatch):
    (user_directory := tmp_path / "user/de_tiny").mkdir(parents=True)
    (user_directory / "train-a.conllu").write_bytes(FILES["train-a"])
    (user_directory / "train-b.conllu").write_bytes(build_conllu("sie/X"))
    monkeypatch.setenv("TAGGER_CORPORA", str(user_directory.parent))
    assert tagger.download("de").tag(["sie"]) == [("sie", "PRON")]
    assert list_file_names(tmp_path / "corpora") == ["test.conllu", "train-b.conllu"]


def test_fetch_changed_tag_with_same_sentence_count_raises(mirror):
    mirror.files["train-b"] = FILES["train-b"].replace(b"VERB", b"NOUN")
    with pytest.raises(tagger.InputError, match="checksum mismatch"):
        downloads.fetch_treebank_file(TINY_TREEBANK, "train-b")
    assert not treebanks.get_cache_path("de_tiny", "train-b").exists()


def test_fetch_checksum_mismatch_hides_mirror_credentials(mirror, monkeypatch):
    monkeypatch.setenv("TAGGER_MIRROR", f"http://alice:s3cret@127.0.0.1:{mirror.server_port}")
    mirror.failures = [SIGN_IN]
    with pytest.raises(tagger.InputError, match=r"^http://\*\*\*@127.0.0.1:.*checksum mismatch"):
        downloads.fetch_treebank_file(TINY_TREEBANK, "test")


INVALID_CONTENTS = [b"edited", gzip.compress(FILES["train-a"])[:-12]]


def write_cached_file(content):
    path = treebanks.get_cache_path("de_tiny", "train-a")
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("content", INVALID_CONTENTS, ids=["edited", "truncated-gzip"])
def test_corpora_get_invalid_cache_and_server_down_keeps_file(mirror, capsys, content):
    path = write_cached_file(content)
    mirror.shutdown()
    mirror.server_close()
    assert main(["corpora", "get", "de_tiny"]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith(f"tagger: {path}: the cached file fails its checksum")
    assert "cannot reach the server" in message
    assert path.read_bytes() == content


@pytest.mark.parametrize("content", INVALID_CONTENTS, ids=["edited", "truncated-gzip"])
def test_corpora_get_invalid_cache_replaces_file(content):
    path = write_cached_file(content)
    assert main(["corpora", "get", "de_tiny"]) == 0
    assert path.read_bytes() == FILES["train-a"]


@pytest.mark.parametrize("command", ["corpora get de_tiny", "download de"])
@pytest.mark.parametrize("extension", [".gz", ".bz2", ".xz", ".zst"])
def test_truncated_user_file_reports_path(tmp_path, monkeypatch, capsys, command, extension):
    path = tmp_path / f"user/de_tiny/train-a.conllu{extension}"
    path.parent.mkdir(parents=True)
    with xopen(path, "wb", threads=0) as file:
        file.write(FILES["train-a"])
    truncated_content = path.read_bytes()[:-12]
    path.write_bytes(truncated_content)
    monkeypatch.setenv("TAGGER_CORPORA", str(tmp_path / "user"))
    assert main(command.split()) == 1
    assert f"tagger: {path}: cannot be read: truncated or corrupt" in capsys.readouterr().err
    assert path.read_bytes() == truncated_content


def test_corpora_get_treebank_is_listed_and_trainable(tmp_path, capsys):
    assert main(["corpora", "get", "de_tiny"]) == 0
    out, err = capsys.readouterr()
    assert out.split() == [str(tmp_path / f"corpora/de_tiny/{part}.conllu") for part in FILES]
    assert "CC BY-NC" in err
    assert main(["corpora", "list"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[-4:] == ["train", "test"] * 2
    assert tagger.train("ud:de_tiny").tag(["sie", "bellt"]) == [("sie", "PRON"), ("bellt", "VERB")]
    assert main(["corpora", "get", "xx_other"]) == main(["download", "xx"]) == 2
