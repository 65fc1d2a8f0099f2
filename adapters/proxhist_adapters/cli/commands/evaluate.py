"""Compare extractors on labelled pictures.

Give a folder laid out as CLASS/FILE, or a CSV table with the columns path and
label. Every picture is a query, and the pictures of its class are relevant.
ANMRR is better when lower; mAP and precision are better when higher.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console

if TYPE_CHECKING:
    from proxhist_index import Evaluation
    from proxhist_plugin import Extractor


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FOLDER|TABLE", type=Path)
    parser.add_argument(
        "--extractor",
        dest="extractors",
        metavar="NAME",
        action="append",
        help="see `proxhist plugins`; may be repeated",
    )
    options.add_settings(parser)
    parser.add_argument(
        "-k", metavar="N", type=options.positive, default=10, help="for precision; default: 10"
    )
    options.add_context(parser)
    options.add_embedding(parser, "also score this embedding, alone and mixed in")
    options.add_meaning(parser)
    parser.add_argument("--plot", metavar="OUT.png", help="draw precision against recall")
    options.add_workers(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_index import evaluate

    extractors = _chosen(args.extractors, dict(args.settings))
    if args.plot:
        from proxhist_index.evaluation import plot

        plot.check_plot_path(args.plot)
    with console.progress("steps") as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        found = evaluate(
            args.source,
            extractors,
            k=args.k,
            context=args.context,
            embedding=options.chosen_embedder(args),
            meaning=args.meaning,
            workers=args.workers,
            progress=advance,
        )
    for path, reason in found.skipped.items():
        console.say(f"skipped {path}: {reason}")
    console.result(_data(found), lambda: _lines(found))
    if args.plot:
        plot.plot_precision_recall(found, args.plot)


def _chosen(names: list[str] | None, settings: dict[str, str]) -> "list[Extractor]":
    """Each extractor takes the settings that it has. One that none has is an error."""
    from proxhist_plugin.registry import DEFAULT_EXTRACTOR, get_extractor

    defaults = map(get_extractor, names or [DEFAULT_EXTRACTOR])
    own = {type(fex): fex.setting_values() for fex in defaults}
    known = {key for keys in own.values() for key in keys}
    return [
        kind(**{k: v for k, v in settings.items() if k in keys or k not in known})
        for kind, keys in own.items()
    ]


def _data(found: "Evaluation") -> list[dict[str, Any]]:
    return [
        {
            "extractor": score.name,
            "settings": score.extractor.setting_values() if score.extractor else {},
            "meaning": score.meaning,
            "anmrr": score.metrics.anmrr,
            "map": score.metrics.map,
            "k": found.k,
            "precision_at_k": score.metrics.precision_at_k,
            "won": score.won,
            "ms_per_picture": score.ms_per_picture,
            "descriptor_bytes": score.descriptor_bytes,
            "pictures": found.pictures,
            "classes": found.classes,
            "skipped": [{"path": path, "reason": why} for path, why in found.skipped.items()],
        }
        for score in found.scores
    ]


def _lines(found: "Evaluation") -> Iterator[str]:
    width = max(len("extractor"), *(len(score.name) for score in found.scores))
    yield f"{found.pictures:,} pictures in {found.classes:,} classes"
    yield f"{'extractor':{width}}  ANMRR    mAP{f'P@{found.k}':>8}   won  ms a picture   bytes"
    for score in found.scores:
        m = score.metrics
        yield (
            f"{score.name:{width}}{m.anmrr:7.3f}{m.map:7.3f}{m.precision_at_k:8.3f}"
            f"{score.won:6.0%}{score.ms_per_picture:14.2f}{score.descriptor_bytes:8,}"
        )
