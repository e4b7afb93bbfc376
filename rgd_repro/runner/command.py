"""The ``rgd-repro`` command. Heavy imports wait until the arguments have been checked."""

import argparse
import sys
import textwrap
from pathlib import Path

from rgd_repro.experiments import NAMES
from rgd_repro.runner.parameters import (
    OPTIONS,
    PROFILES,
    declared,
    profiles,
    read_assignment,
    read_file,
    resolve,
    taking,
)
from rgd_repro.settings import check_cluster


def _run(arguments: argparse.Namespace) -> None:
    changes = read_file(arguments.params) if arguments.params else {}
    changes |= dict(map(read_assignment, arguments.set))
    names = arguments.experiments or taking(changes)
    resolved = {name: resolve(name, arguments.profile, changes)[1] for name in names}
    check_cluster(arguments.workers, arguments.scheduler)
    if arguments.device == "cuda":
        from rgd_repro.backend import choose_device

        choose_device(arguments.device)
    from rgd_repro.runner.notebooks import execute
    from rgd_repro.runner.storage import SUFFIXES, folder

    folder(arguments.out).mkdir(parents=True, exist_ok=True)
    options = {key: getattr(arguments, key) for key in OPTIONS}
    for name, parameters in resolved.items():
        execute(name, arguments.out, options | parameters.model_dump(include=set(changes)))
        files = (arguments.out / f"{name}{suffix}" for suffix in SUFFIXES)
        print("Wrote", ", ".join(str(file) for file in files if file.exists()))


def _book(arguments: argparse.Namespace) -> None:
    from rgd_repro.runner.book import build

    print(f"Wrote {build()}")


def _fetch(arguments: argparse.Namespace) -> None:
    from rgd_repro.data.downloads import FILES, fetch

    for name in FILES:
        print(f"Checked {fetch(name)}")


def _list(arguments: argparse.Namespace) -> None:
    for name, model in {name: declared(name) for name in arguments.experiments or NAMES}.items():
        costs = ", ".join(map(" ".join, profiles(name).get("cost", {}).items()))
        print(f"{name}: {sys.modules[f'rgd_repro.experiments.{name}'].__doc__}")
        print(f"  Rough cost on a CPU: {costs}.")
        choices = {"models": model.model_names, "data": model.data_sets}
        for key, field in model.model_fields.items():
            named = all(each in str(field.description) for each in choices.get(key, ()))
            names = "" if named else f" Names: {', '.join(choices[key])}."
            meaning = textwrap.wrap(f"{field.description}{names}", 80, break_on_hyphens=False)
            print(f"  {key:<17}", f"\n{'':20}".join(meaning))
        print()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rgd-repro", description="Re-run the book's experiments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser("run", help="run notebooks through papermill")
    run.set_defaults(action=_run)
    run.add_argument(
        "experiments",
        nargs="*",
        metavar="EXPERIMENT",
        help=f"of {', '.join(NAMES)}; by default, all that have the changed parameters",
    )
    run.add_argument(
        "--profile", choices=PROFILES, help="quick by default, except with your own data"
    )
    run.add_argument("--params", type=Path, metavar="FILE", help="YAML that changes the profile")
    run.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one parameter, after FILE",
    )
    run.add_argument(
        "--out", type=Path, default=Path("runs"), metavar="DIR", help="runs by default"
    )
    run.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    run.add_argument("--workers", type=int, metavar="N", help="train in N processes, through Dask")
    run.add_argument("--scheduler", metavar="ADDRESS", help="train on a running Dask cluster")
    for name, action, meaning in (
        ("book", _book, "build _build/html from the published results and yours in runs/"),
        ("fetch", _fetch, "download the real data and check its hashes"),
    ):
        commands.add_parser(name, help=meaning, description=meaning).set_defaults(action=action)
    listing = commands.add_parser("list", help="show the experiments, their parameters and costs")
    listing.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="all by default")
    listing.set_defaults(action=_list)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (ValueError, OSError) as error:
        print(f"rgd-repro: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nrgd-repro: interrupted; the same command resumes a run.", file=sys.stderr)
        return 130
    return 0
