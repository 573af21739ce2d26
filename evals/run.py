"""Runs `python -m evals.run`, which scores a model on an environment or a dataset."""

import argparse
import json
import math
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from data_contracts.support.console import format_table, printable, run_command
from evals.environments import ANY_DATASET, ENVIRONMENTS, Environment, find_environment
from evals.tasks.hosted_models import DEFAULT_MODEL

_EPILOG = """\
examples:
  python -m evals.run catmeows -m baseline/features
  python -m evals.run catmeows -m probe/openai/whisper-tiny --split all
  python -m evals.run openfarm-bioacustics -m MODEL -b http://127.0.0.1:8000/v1 -a '{"task": "catmeows_context"}'
  python -m evals.run openfarm-horse-grimace --help
  python -m evals.run --resume FOLDER
  python -m evals.run --rescore FOLDER -o NEW_FOLDER -a '{"judge_model": "MODEL"}'

exit status: 0 complete, 1 refused, failed or incomplete, 2 wrong usage"""
_WITH_RESCORE = ("rescore", "output", "env_args", "max_concurrent", "retries", "timeout", "dry_run", "yes")
_NOT_OPTIONS = ("help", "list", "split", "no_fields")


def _number(kind: Callable[[str], float], least: float, *, or_all: bool = False) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= (value := kind(text)) < math.inf or (or_all and value == -1):
                return value
        except ValueError:
            pass
        noun = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"needs {noun} from {least} up{', or -1 for all' * or_all}, not {text!r}")

    return parse


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # refuses text that is not Unicode
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f'is not JSON ({error}). Write it as \'{{"name": "value"}}\'') from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('must be a JSON object, such as \'{"name": "value"}\'')
    return value


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m evals.run",
        usage="%(prog)s ENVIRONMENT [options]",
        description="Score a model, and write its results, summary and report to a folder.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    add, count = parser.add_argument, _number(int, 1)
    add(
        "environment",
        nargs="?",
        metavar="ENVIRONMENT",
        help=f"{', '.join(ENVIRONMENTS)}; or any release, by its name in the lock file, its folder or its Hub id",
    )
    add("-h", "--help", action="store_true", help="show this, and the arguments of ENVIRONMENT")
    add("--list", action="store_true", help="show every environment with its arguments")
    add(
        "-m",
        "--model",
        help="a chat model, probe/OWNER/NAME[@REVISION], probe/FOLDER, probe/FILE.onnx, baseline/features or "
        f"baseline/majority (default: {DEFAULT_MODEL}); with a file of results, its name",
    )
    add("--name", help="what tables and figures call the run (default: its model)")
    file = parser.add_mutually_exclusive_group().add_argument
    file("--predictions", type=_path, metavar="FILE", help="score this table of id and prediction")
    file("--embeddings", type=_path, metavar="FILE", help="fit the probe on this .npz or Parquet file")
    add("--encoder-args", type=_json_object, metavar="JSON", help="sample_rate_hz and output, for an ONNX encoder")
    add("--train-on", metavar="DATASET", help="fit the model and the controls on this other dataset")
    add("--label-map", type=_json_object, metavar="JSON", help="new names for the labels of --train-on")
    add("-n", "--num-examples", type=_number(int, 1, or_all=True), metavar="N", help="a seeded sample (default: all)")
    add("-r", "--rollouts-per-example", dest="rollouts", type=count, metavar="N", help="replies a row (default: 1)")
    add("-t", "--max-tokens", type=count, metavar="N", help="limit on a reply's tokens")
    add("-T", "--temperature", type=_number(float, 0), metavar="X", help="sampling temperature")
    add("-S", "--sampling-args", type=_json_object, metavar="JSON", help="more for each request; overrides -t and -T")
    add("--constrain", action="store_true", help="hold replies to the labels, by the endpoint's structured output")
    add("-a", "--env-args", type=_json_object, metavar="JSON", help="the environment's arguments")
    add("--split", metavar="NAME", help='the rows to score, such as all; short for "test_split" in -a')
    add("--no-fields", action="store_true", help='hide the fields; short for "include_tabular_data": false in -a')
    add("-b", "--api-base-url", dest="base_url", metavar="URL", help="(default: OPENAI_BASE_URL, or else Prime's)")
    add("-k", "--api-key-var", metavar="KEY_VAR", help="the variable that holds the key (default: the endpoint's own)")
    add("-c", "--max-concurrent", type=count, default=32, metavar="N", help="requests at a time (default: 32)")
    add("--retries", type=_number(int, 0), default=3, metavar="N", help="retries of a request (default: 3)")
    add("--timeout", type=_number(float, 0.1), default=600, metavar="S", help="seconds for a reply (default: 600)")
    add("-o", "--output", type=_path, metavar="DIR", help="the run's folder (default: a new one under the home)")
    add("--resume", type=_path, metavar="DIR", help="ask for what this run lacks; takes a larger -n or -r")
    add("--rescore", type=_path, metavar="RUN", help="score this run's replies again into -o, with what -a changes")
    add("--sample", action="store_true", help="use the synthetic sample")
    add("--dry-run", action="store_true", help="show the first prompt and the number of requests, and send none")
    add("--yes", action="store_true", help="allow more than 500 requests to a remote endpoint")
    return parser


def _describe(environment: Environment) -> str:
    lines = [f"{environment.id}: {environment.summary}. Its arguments, for -a:"]
    for name, kind, default, meaning in environment.arguments.describe():
        lines += [f"  {name} = {default}  ({kind})", textwrap.indent(textwrap.fill(meaning, 100), " " * 6)]
    return "\n".join(lines)


def _add_short_forms(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    """Put --split and --no-fields among the environment's arguments."""
    short_forms = {
        "--split": ("test_split", flags.split),
        "--no-fields": ("include_tabular_data", False if flags.no_fields else None),
    }
    environment = flags.environment and find_environment(flags.environment)
    for flag, (name, value) in short_forms.items():
        if value is None:
            continue
        if environment and name not in environment.arguments.model_fields:
            parser.error(f"{environment.id} has no argument {name}, so leave {flag} out")
        if (given := (flags.env_args or {}).get(name, value)) != value:
            parser.error(f'{flag} conflicts with "{name}": {json.dumps(given)} in -a. Give only one')
        flags.env_args = (flags.env_args or {}) | {name: value}


def _run(flags: argparse.Namespace) -> int:
    from evals.report.page import write_run_page
    from evals.runner.options import RunOptions
    from evals.runner.session import run
    from evals.runs.folder import REPORT_FILE
    from evals.scores.table import format_summary

    options = RunOptions(**{name: value for name, value in vars(flags).items() if name not in _NOT_OPTIONS})
    if (finished := run(options, write_run_page)) is None:
        return 0
    if any(result.scored for result in finished.results):
        print(format_summary(finished.summary, finished.tasks))
        print(printable(f"\nReport: {finished.folder / REPORT_FILE}"))
    return 0 if finished.summary.complete else 1


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    flags = parser.parse_args(argv)
    if flags.help:
        parser.print_help()
        if flags.environment:
            print(f"\n{_describe(find_environment(flags.environment) or ENVIRONMENTS[ANY_DATASET])}")
        return 0
    if flags.list:
        overview = format_table(["Environment", "Asks"], [(id, found.summary) for id, found in ENVIRONMENTS.items()])
        print("\n\n".join([overview, *map(_describe, ENVIRONMENTS.values())]))
        return 0
    if flags.rescore:
        given = [name for name, value in vars(flags).items() if value is not None and value is not False]
        if unfit := [name.replace("_", " ") for name in given if name not in _WITH_RESCORE]:
            parser.error(f"--rescore keeps the run's model and rows, so leave out: {', '.join(unfit)}")
    elif flags.environment is None and flags.resume is None:
        parser.error("name an ENVIRONMENT. --list shows them")
    if flags.output and flags.resume and flags.output.resolve() != flags.resume.resolve():
        parser.error("a resumed run stays in its folder, so leave -o out")
    _add_short_forms(parser, flags)
    return run_command(lambda: _run(flags))


if __name__ == "__main__":
    sys.exit(main())
