"""Locating model files: the bundled models, and those that `tagger download` has trained."""

import os

from tagger.core.errors import MissingModelError
lazy from tagger.corpora.treebanks import find_treebanks, get_cache_directory

BUNDLED_MODELS = ("en", "zh")


def get_model_path(name: str) -> str:
    """Return the path of the bundled or treebank model `name`. The file may not exist."""
    if name in BUNDLED_MODELS:
        return os.path.join(os.path.dirname(__file__), f"{name}.tagger")
    return str(get_cache_directory() / "models" / f"{name}.tagger")


def locate_model(name: str | os.PathLike[str]) -> str:
    """Resolve a model name to a path.

    Args:
        name: In order of precedence: a bundled model, an existing file, or a treebank or language.
            A language selects the first of its treebanks whose model has been downloaded.

    Returns:
        The path of the model file, or `name` itself if it matches none of these.

    Raises:
        MissingModelError: `name` is a treebank or language whose model has not been downloaded.
    """
    if name in BUNDLED_MODELS:
        return get_model_path(str(name))
    if not isinstance(name, str) or os.path.isfile(name):
        return os.fspath(name)
    if not (treebanks := find_treebanks(name)):
        return name
    default = treebanks[0]
    if default.code in BUNDLED_MODELS and "_" not in name:
        return get_model_path(default.code)
    for treebank in treebanks:
        if os.path.isfile(path := get_model_path(treebank.name)):
            return path
    raise MissingModelError(
        f"the {default.language} model is not installed. Download it with: tagger download {name}"
    )
