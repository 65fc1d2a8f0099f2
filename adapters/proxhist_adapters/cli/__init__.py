"""The `proxhist` command. It only parses and presents."""

import argparse
import importlib
import pkgutil
from collections.abc import Sequence
from typing import NoReturn

from proxhist_adapters.cli import commands
from proxhist_adapters.cli.console import Console


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="proxhist", description="Image search by color composition.")
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        about = module.__doc__ or ""
        command = choices.add_parser(
            found.name.rstrip("_"), help=about.partition("\n")[0], description=about
        )
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, also when files were skipped; 1 failed; 2 wrong call."""
    args = _parser().parse_args(argv)
    from proxhist_plugin import ProxhistError, UsageError

    console = Console(args.json)
    try:
        return args.run(args, console) or 0
    except (ProxhistError, OSError) as error:
        console.say(f"proxhist: {error}")
        return 2 if isinstance(error, UsageError) else 1
