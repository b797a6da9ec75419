"""Tests of the distribution's metadata and the Makefile."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.licenses import canonicalize_license_expression

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_dependencies_have_lower_bounds():
    for requirements in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for requirement in requirements:
            assert re.search(r"^hmm-tagger\[|[>=]=\d", requirement), requirement


def test_python_version_file_matches_requires_python():
    assert PROJECT["requires-python"] == f">={(ROOT / '.python-version').read_text().strip()}"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_run_on_older_python_prints_one_line(tmp_path):
    old_python = tmp_path / "python3"
    old_python.write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = (3, 14, 2)\nexec(sys.argv[2])\n"
    )
    old_python.chmod(0o755)
    command = ["make", "run", f"PYTHON={old_python}", f"VENV={tmp_path / 'venv'}"]
    environment = {"PATH": os.environ["PATH"]}  # Without the MAKEFLAGS of `make test`.
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    (line,) = (result.stdout + result.stderr).splitlines()
    assert "needs Python 3.15 or later" in line


def test_license_files_contain_required_notices():
    texts = " ".join((ROOT / name).read_text("utf-8") for name in PROJECT["license-files"])
    for required in (
        "Permission is hereby granted",
        "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION",
        "2013-2021, the Board of Trustees of the Leland Stanford Junior University",
        "WordNet 3.0 Copyright 2006",
    ):
        assert required in texts


def test_license_expression_covers_bundled_data():
    expression = PROJECT["license"]
    assert canonicalize_license_expression(expression) == expression
    expected = {"MIT", "CC-BY-SA-4.0", "Apache-2.0", "LicenseRef-WordNet-3.0"}
    assert set(expression.split(" AND ")) == expected
    assert f"`{expression}`" in (ROOT / "NOTICE.md").read_text("utf-8")
