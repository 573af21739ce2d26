"""How the time to read and build a user's synthetic data grows, from one size to ten times that.

python -m benchmarks.table_size [--rows N] [--only-join]
"""

import argparse
import io
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from data_contracts.releases.release import open_folder
from data_contracts.support.console import run_command
from data_contracts.tables.table import MAX_ROWS
from pipelines import cli
from pipelines.sources.user_dataset import user_source
from pipelines.stages.records import parse_source
from pipelines.stages.source import download_source

ROWS_PER_ANIMAL = 50
JOINED_ROWS = MAX_ROWS // 10


def write_table(folder: Path, rows: int) -> str:
    draw = random.Random(0)
    lines = [
        f"{draw.randrange(11)},{draw.choice('ab')},G{animal},F{animal // 2},{draw.random():.3f}"
        for row in range(rows)
        for animal in [row // ROWS_PER_ANIMAL]
    ]
    (folder / "t.csv").write_text("\n".join(["pain,mood,goat,farm,age", *lines]), encoding="utf-8")
    columns = 'label = ["pain", "mood"]\nordinal = "pain"\ngroups = ["goat", "farm"]\nprompt = "age"'
    return f'table = "t.csv"\n[columns]\n{columns}'


def write_joined_tables(folder: Path, rows: int) -> str:
    """Both tables have `rows` rows, in different orders."""
    draw = random.Random(0)
    samples = [f"S{row},{draw.choice('ab')},{draw.random():.3f}" for row in range(rows)]
    origins = [f"S{row},G{animal},F{animal // 2}" for row in range(rows) for animal in [row // ROWS_PER_ANIMAL]]
    draw.shuffle(origins)
    (folder / "t.csv").write_text("\n".join(["sample,mood,age", *samples]), encoding="utf-8")
    (folder / "goats.csv").write_text("\n".join(["sample,goat,farm", *origins]), encoding="utf-8")
    columns = 'label = "mood"\ngroups = ["goat", "farm"]\nprompt = "age"'
    return f'table = "t.csv"\njoin = [{{ table = "goats.csv", on = ["sample"] }}]\n[columns]\n{columns}'


def write_selection_tables(folder: Path, rows: int) -> str:
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tmood"
    for animal in range(rows // ROWS_PER_ANIMAL):
        lines = [
            f"{call}\t{view} 1\t1\t{call}\t{call + 0.5}\t{'ab'[call % 2]}"
            for call in range(ROWS_PER_ANIMAL)
            for view in ("Waveform", "Spectrogram")
        ]
        (folder / f"g{animal}.Table.1.selections.txt").write_text("\n".join([header, *lines]), encoding="utf-8")
        (folder / f"g{animal}.wav").write_bytes(b"%d" % animal)
    return 'table = "*.txt"\n[columns]\nlabel = "mood"\ngroups = "file"'


def write_named_files(folder: Path, rows: int) -> str:
    for row in range(rows):
        (folder / f"{'ab'[row % 2]}_g{row // ROWS_PER_ANIMAL}_{row}.wav").write_bytes(b"%d" % row)
    return 'pattern = "{mood}_{goat}_{take}.wav"\n[columns]\nlabel = "mood"\ngroups = "goat"'


def read(toml: Path) -> int:
    """Up to the records. Decoding, which costs the same for each file, comes after."""
    source = user_source(toml)
    return len(parse_source(source, download_source(source, toml.parent, "", "", allow_unverified=False)).records)


def build(toml: Path) -> int:
    os.environ.update(OPENFARM_HOME=str(toml.parent / "home"), OPENFARM_LOCK=str(toml.parent / "lock"))
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        if cli.main(["build", str(toml), "--workers", "1", "--json"]):
            sys.exit(err.getvalue())
    release = open_folder(Path(json.loads(out.getvalue())["synthetic"]["path"]))
    return release.manifest.rows_in if release.manifest else 0


def processor_seconds(write: Callable[[Path, int], str], work: Callable[[Path], int], rows: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        toml = Path(folder, "set.toml")
        toml.write_text(f'name = "synthetic"\n{write(toml.parent, rows)}', encoding="utf-8")
        started = time.process_time()
        if (found := work(toml)) != rows:
            sys.exit(f"{write.__name__} gave {found} rows, not {rows}.")
        return time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(description="Processor time at ten times the size")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--only-join", action="store_true")
    args = parser.parse_args()
    cases = [
        ("Building a table", write_table, build, args.rows),
        ("Reading Raven's tables", write_selection_tables, read, args.rows),
        ("Reading paths", write_named_files, read, args.rows),
        ("Reading two joined tables", write_joined_tables, read, JOINED_ROWS),
    ]
    print("| Work | Rows | Time | Time for ten times the rows | Ratio |\n| --- | --- | --- | --- | --- |")
    for name, write, work, rows in cases[-1:] if args.only_join else cases:
        processor_seconds(write, work, rows)  # pays for the imports
        # Ten small runs last as long as the large one, and so meet as much of the machine's other work.
        small = sum(processor_seconds(write, work, rows) for _ in range(10)) / 10
        large = processor_seconds(write, work, 10 * rows)
        print(f"| {name} | {rows:,} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
