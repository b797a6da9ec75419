"""`download`: fetch a language's treebank, train a model on it, and cache the model."""

import sys
from pathlib import Path

from tqdm import tqdm

from tagger.api.evaluation import evaluate
from tagger.api.tagger import Tagger, load
from tagger.api.training import train
from tagger.core.errors import ModelError, UsageError
from tagger.corpora.downloads import fetch_treebank_file
from tagger.corpora.treebanks import Treebank, describe_choice, find_treebanks
from tagger.models import BUNDLED_MODELS, get_model_path


def download(language: str, *, quiet: bool = False, rescore: bool = True) -> Tagger:
    """Return the model for a language or a treebank, building it on first use.

    The first call downloads a Universal Dependencies treebank, trains on its train split and caches
    the model. After that, `load(language)` works offline. A cached model is rebuilt if it is
    corrupt, comes from another version of the treebank, or was built without a rescorer that is now
    requested. A bundled model is only loaded.

    Args:
        language: A language code ("de"), a language name ("German") or a treebank ("it_markit").
        quiet: If True, do not print the licence, the progress and the scores to standard error.
        rescore: If False, train and return the HMM alone, with no second pass.

    Returns:
        The model.

    Raises:
        UsageError: If `language` is not in the catalogue, or its treebank has no train split.
        TaggerError: If the treebank cannot be downloaded.
    """

    def print_status(message: str) -> None:
        if not quiet:
            print(message, file=sys.stderr)

    if not (treebanks := find_treebanks(language)):
        raise UsageError(f"there is no language {language!r}: `tagger download` lists them")
    treebank, is_language = treebanks[0], "_" not in language
    if treebank.code in BUNDLED_MODELS and is_language:
        print_status(f"{treebank.language} comes with the package: use it with -m {treebank.code}")
        return load(treebank.code, rescore=rescore)
    if "train" not in treebank.splits:
        raise UsageError(f"{treebank.name} has no train split, so no model can be trained on it")

    print_status(f"{treebank.format_source()}\nLicence: {treebank.format_terms()}")
    if description := describe_choice(treebank):
        print_status(description)
    path = Path(get_model_path(treebank.name))
    if not _is_up_to_date(path, treebank, rescore):
        path.parent.mkdir(parents=True, exist_ok=True)
        print_status("Fetching the treebank.")
        train_files = _fetch_split(treebank, "train", quiet)
        test_files = _fetch_split(treebank, "test", quiet)
        print_status(f"Training on {treebank.train_words:,} words.")
        size = sum(file.stat().st_size for file in train_files)
        disable = True if quiet else None  # None shows the bar only on a terminal.
        with tqdm(desc="Reading", total=size, unit="B", unit_scale=True, disable=disable) as bar:
            model = train(train_files, tags=treebank.columns, progress=bar.update, rescore=rescore)
        model.with_card(_build_card(treebank, model, test_files)).save(path)

    is_default = is_language and find_treebanks(treebank.code)[0] == treebank
    name = treebank.code if is_default else treebank.name
    model = load(treebank.name, rescore=rescore)
    print_status(model.card["scores"][0])
    print_status(f"The model is in {path}. Use it with -m {name}, or tagger.load({name!r}).")
    return model


def _fetch_split(treebank: Treebank, split: str, quiet: bool) -> list[Path]:
    return [fetch_treebank_file(treebank, part, not quiet) for part in treebank.get_parts(split)]


def _is_up_to_date(path: Path, treebank: Treebank, rescore: bool) -> bool:
    """Return whether `path` is a valid model that was trained on the treebank's pinned commit."""
    try:
        model = load(path)
        model.tag_text("a")  # A model's sections are validated on first use.
    except ModelError:
        return False
    # Files of format versions 1 and 2 have neither a rescorer nor the setting.
    if rescore and not model.model.source.header["settings"].get("rescore"):
        return False
    return model.card.get("data") == [treebank.format_source()]


def _build_card(treebank: Treebank, model: Tagger, test_files: list[Path]) -> dict[str, object]:
    report, title = evaluate(model, test_files), treebank.title
    scores = [f"{column.upper()} {100 * report[column].accuracy:.2f}" for column in report.columns]
    return {
        "title": f"{treebank.name}: {treebank.language}, from the train split of UD {title}",
        "language": treebank.code,
        "data": [treebank.format_source()],
        "licence": [treebank.format_terms()],
        "scores": [f"{title} test split, gold tokens: {', '.join(scores)}"],
    }
