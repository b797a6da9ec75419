"""The `tagger` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
lazy import glob

from tagger import __version__
from tagger.core.errors import PatternError, TaggerError, UsageError
from tagger.core.terminal import escape_controls

COMMANDS = frozendict(
    {
        "tag": "tag text, or the words of a corpus",
        "search": "find a pattern of words and tags, as a concordance",
        "count": "list frequencies or keywords",
        "train": "train a model on tagged corpora",
        "refine": "improve a model on untagged text, by Baum-Welch",
        "evaluate": "score a model, or another tagger's output, against gold tags",
        "cross-validate": "train and score on each fold of a corpus",
        "explain": "show why each word gets its tag",
        "inspect": "describe a model and its tags",
        "download": "get a model for another language, or list the languages",
        "corpora": "list or download treebanks",
        "warm-up": "compile now, so that no later run waits for the compiler",
    }
)


def _build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """Import only the command named in `arguments`, to keep start-up fast."""
    parser = argparse.ArgumentParser(
        prog="tagger",
        description="A part-of-speech tagger built on hidden Markov models.",
        epilog="Try: tagger tag --text 'Time flies.'",
    )
    parser.add_argument("--version", action="version", version=f"hmm-tagger {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        if name in arguments[:1]:
            module = importlib.import_module(f"tagger.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `tagger` command.

    Args:
        arguments: The command-line arguments, or None for `sys.argv[1:]`.

    Returns:
        The exit status: 0, 1 for invalid input, 2 for invalid usage, or 130 if interrupted.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # The parent process closed it.
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        args = _build_parser(arguments).parse_args(arguments or ["--help"])
        for key, value in vars(args).items():
            if isinstance(value, list) and key != "text":
                setattr(args, key, [name for item in value for name in _expand_wildcards(item)])
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except PatternError as error:
        print(f"tagger: {error}", file=sys.stderr)  # It has several lines, each already escaped.
        return 2
    except TaggerError as error:
        return _report_error(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if not _is_closed_pipe(error):
            prefix = f"{error.filename}: " if error.filename else ""
            return _report_error(f"{prefix}{error.strerror or error}", 1)
        # Python flushes standard output again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        return _report_error("not enough memory to run this command", 1)
    return 0


def _expand_wildcards(pattern: str) -> list[str]:
    """Expand a pattern such as *.txt, which Windows shells leave to the program."""
    if not isinstance(pattern, str) or not {"*", "?"} & set(pattern) or os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern.replace("[", "[[]"))) or [pattern]


def _is_closed_pipe(error: OSError) -> bool:
    is_windows_error = error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_windows_error)


def _report_error(message: str, status: int) -> int:
    print(f"tagger: {escape_controls(message)}", file=sys.stderr)
    return status
