"""The examples in the README and the manual work as documented, and so do their links."""

import doctest
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tagger.cli import main
from tagger.corpora import treebanks
from tagger.formats import registry

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PAGES_WITH_COMMANDS = [
    "README.md",
    "docs/deployment.md",
    "docs/formats.md",
    "docs/languages.md",
    "docs/models.md",
    "docs/search.md",
    "docs/tagging.md",
    "docs/training.md",
]
GERMAN = (
    "1\tDer\tder\tDET\tART\t_\t_\t_\t_\t_\n"
    "2\tHund\tHund\tNOUN\tNN\t_\t_\t_\t_\t_\n"
    "3\tschläft\tschlafen\tVERB\tVVFIN\t_\t_\t_\t_\tSpaceAfter=No\n"
    "4\t.\t.\tPUNCT\t$.\t_\t_\t_\t_\t_\n\n"
).encode()


def read_page(page):
    return (ROOT / page).read_text("utf-8")


@pytest.fixture(autouse=True)
def _sample_directory(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    (tmp_path / "novels").mkdir()
    for name in ("story.txt", "test.txt", "novels/a.txt"):
        (tmp_path / name).write_text("Tom and Ann left.")
    (tmp_path / "reviews.csv").write_text("id,review\n1,Great food.\n")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _mirror(tmp_path, monkeypatch):
    """A local server, where one sentence stands in for title treebank that the pages download."""
    checksum = hashlib.sha1(b"blob %d\0" % len(GERMAN) + GERMAN).hexdigest()
    catalogue = treebanks.load_catalogue()
    for name in ("de_gsd", "it_markit"):
        entry = catalogue[name]
        catalogue[name] = entry._replace(blobs=dict.fromkeys(entry.blobs, checksum))
        directory = tmp_path / "mirror" / f"UD_{entry.title}" / entry.commit
        directory.mkdir(parents=True)
        for part in entry.blobs:
            (directory / f"{name}-ud-{part}.conllu").write_bytes(GERMAN)
    monkeypatch.setattr(treebanks, "load_catalogue", lambda: catalogue)
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("TAGGER_MIRROR", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield
        server.shutdown()


@pytest.mark.parametrize(
    "page", ["README.md", "docs/search.md", "docs/tagging.md", "docs/text.md", "docs/training.md"]
)
def test_python_examples_pass_doctest(page):
    failed, attempted = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/development.md", "docs/formats.md", "docs/search.md", "docs/tagging.md"],
)
def test_prompted_commands_print_documented_output(page):
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", read_page(page), re.MULTILINE)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert examples
    for command, expected in examples:
        result = subprocess.run(command, shell=True, env=env, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        assert result.stdout == expected


@pytest.mark.usefixtures("_mirror")
@pytest.mark.parametrize("page", PAGES_WITH_COMMANDS)
def test_shell_block_commands_succeed(page):
    commands = re.findall(r"^tagger (.*)$", "".join(find_code_blocks(page, "sh")), re.MULTILINE)
    assert commands
    for command in commands:
        assert main(shlex.split(command, comments=True)) == 0, command


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL)


def test_new_format_example_writes_brackets(monkeypatch):
    module = {}
    exec(find_code_blocks("docs/development.md", "python")[0], module)
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, module["BRACKETS"]))
    assert main(["tag", "--text", "Geese flew.", "-o", "story.brackets"]) == 0
    assert Path("story.brackets").read_text() == "(NOUN Geese) (VERB flew) (PUNCT .)\n"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_resolve(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_page(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            anchors = [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ]
            assert heading in anchors, f"{target}#{heading}"
