"""The `proxhist` command. It only parses and presents."""

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from proxhist_adapters.cli import commands
from proxhist_adapters.cli.console import Console
from proxhist_adapters.common.text import printable

# What a shell reports for a program that these signals ended.
_INTERRUPTED, _READER_LEFT = 130, 141


class _OneValue(argparse.Action):
    """In place of argparse's "store", with which the last of two values would win in silence."""

    def __call__(self, _: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if vars(args).setdefault("_given", {}).setdefault(self.dest, value) != value:
            raise argparse.ArgumentError(self, "takes one value, and was given two")
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _OneValue)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    """Looks the version up only when asked, which takes longer than all the rest of `--help`."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(parser.prog, version("proxhist"))
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="proxhist",
        description="Image search by color composition.",
        epilog="New here? `proxhist demo` indexes sample pictures and searches them.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        about = module.__doc__ or ""
        command = choices.add_parser(
            found.name.rstrip("_"),
            help=about.partition("\n")[0],
            description=about,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, also when files were skipped; 1 failed; 2 wrong call.

    Without `argv`, this is the process's own command, and it sets the process up.
    """
    try:
        args = _parser().parse_args(argv)
        console = Console(args.json)
        if argv is None:
            _set_up_process(console)
        return _run(args, console)
    except KeyboardInterrupt:
        print("proxhist: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return _READER_LEFT


def _run(args: argparse.Namespace, console: Console) -> int:
    from proxhist_plugin import ProxhistError, ProxhistWarning, UsageError

    def show(message: Any, kind: type[Warning], *rest: Any) -> None:
        if issubclass(kind, ProxhistWarning):
            console.say(f"proxhist: {message}")
        else:
            show_others(message, kind, *rest)

    try:
        with warnings.catch_warnings(action="default", category=ProxhistWarning):
            show_others, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
            return args.run(args, console) or 0
    except BrokenPipeError:
        raise
    except (ProxhistError, OSError, MemoryError) as error:
        console.say(f"proxhist: {_reason(error)}")
        return 2 if isinstance(error, UsageError) else 1


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def _set_up_process(console: Console) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not console.is_terminal:
        # A piped path must be the very bytes that name the file.
        sys.stdout.reconfigure(encoding=sys.getfilesystemencoding(), errors="surrogateescape")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # odd tags in files that read well
    # Loading numba makes many objects and no garbage, so full collections while it loads, and
    # the one at exit, would only slow a short command down.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    from proxhist_adapters.cli.compiling import announce_compiling

    announce_compiling(console)
