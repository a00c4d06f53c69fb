"""The `inkread` command: dispatches to a verb, and maps exceptions to exit statuses."""

import argparse
import gc
import os
import sys
from importlib import import_module

from inkread import __version__
from inkread.errors import InkreadError, Terminated, UsageError, summarize_error

# Each verb is the module `<package>.commands.<verb>`, with `add_arguments` and `run`.
# Only the module of the requested verb is imported.
VERBS = {
    "read": ("inkread", "read the numbers in images and PDFs"),
    "watch": ("inkread", "read live from a camera, a stream or a video"),
    "table": ("inkread", "read photographed tables into CSV, JSON or a workbook"),
    "serve": ("inkread", "serve the web page and HTTP API for images and PDFs"),
    "demo": ("inkread_convert", "train, convert, check and read, offline"),
    "train": ("inkread_train", "train a recipe into a run directory"),
    "synth": ("inkread_train", "preview the synthesized handwriting"),
    "tune": ("inkread_convert", "search for the best model within a size and MAC limit"),
    "teach": ("inkread_convert", "fine-tune the reader on your own handwriting"),
    "convert": ("inkread_convert", "write a .tflite file and check it against the float model"),
    "evaluate": ("inkread_convert", "score models on labeled digits or images"),
    "predict": ("inkread_convert", "write a Kaggle submission"),
    "service": ("inkread", "print a systemd unit that runs watch unattended"),
    "doctor": ("inkread", "check this device and print the remedy for each failure"),
    "bench": ("inkread", "time each stage of reading on this device"),
}
TRAIN_EXTRA_MODULES = {
    *("tensorflow", "keras", "keras_tuner", "h5py", "ai_edge_quantizer", "pandas", "matplotlib"),
    *("mlxtend", "tomli_w", "pydantic", "rapidfuzz"),
}
INTERRUPTED_STATUS, TERMINATED_STATUS = 130, 143  # 128 + the signal number


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="inkread",
        description="Read handwritten numbers, from training to a Raspberry Pi camera.",
        epilog="Start with: inkread read photo.jpg. Each verb has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"inkread {__version__}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    # The other verbs are needed only to list them, and each parser takes time to build.
    for verb in argv[:1] if argv and argv[0] in VERBS else VERBS:
        package, summary = VERBS[verb]
        verb_parser = verbs.add_parser(
            verb, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if argv[:1] == [verb]:
            module = import_module(f"{package}.commands.{verb}")
            verb_parser.description = module.__doc__
            verb_parser.set_defaults(run=module.run, argv=argv[1:])
            module.add_arguments(verb_parser)
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> int:
    # A file name need not be valid in the terminal's encoding.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    try:
        args = _parse_process_arguments() if argv is None else parse_arguments(argv)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except InkreadError as error:
        return _report_failure(str(error), 2 if isinstance(error, UsageError) else 1)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] in TRAIN_EXTRA_MODULES:
            return _report_failure(
                'this needs inkread[train]: run pip install ".[train]" in the checkout'
            )
        return _report_failure(f"{error.name} is not installed: run inkread doctor for the remedy")
    except ImportError as error:
        return _report_failure(
            f"a library fails to import: {summarize_error(error)}. Run inkread doctor"
        )
    except Terminated:
        return _report_failure("terminated", TERMINATED_STATUS)
    except KeyboardInterrupt:
        return _report_failure("interrupted", INTERRUPTED_STATUS)
    except OSError as error:
        if error.filename is None:
            # Python flushes standard output again at exit, which would fail a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return _report_failure(
            f"{error.filename or 'cannot write the output'}: {summarize_error(error)}"
        )


def _parse_process_arguments() -> argparse.Namespace:
    if sys.argv[1:2] == ["read"]:
        # numpy and OpenCV each start a BLAS thread pool on import, which reading never uses.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Parsing imports the verb's libraries. Their objects live until exit, so skip collecting them.
    gc.disable()
    try:
        return parse_arguments(sys.argv[1:])
    finally:
        gc.freeze()
        gc.enable()


def _report_failure(message: str, status: int = 1) -> int:
    print(f"inkread: {message}", file=sys.stderr)
    return status
