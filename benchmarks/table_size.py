"""How the time to read a user's synthetic data grows, from one size to ten times that.

python -m benchmarks.table_size [--rows N]
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from data_contracts.support.console import run_command
from pipelines.sources.own_data.own_source import own_source
from pipelines.stages.records import Parsed, parse_source
from pipelines.stages.source import download_source

ROWS_PER_ANIMAL = 50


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


def read(toml: Path) -> Parsed:
    source = own_source(toml)
    return parse_source(source, download_source(source, toml.parent, "", "", allow_unverified=False))


def processor_seconds(write: Callable[[Path, int], str], rows: int) -> float:
    """The least of two readings, up to the records. Decoding, which costs the same for each file, comes after."""
    with tempfile.TemporaryDirectory() as folder:
        toml = Path(folder, "set.toml")
        toml.write_text(f'name = "synthetic"\n{write(toml.parent, rows)}', encoding="utf-8")
        times = []
        for _ in range(2):
            started = time.process_time()
            records = read(toml).records
            times.append(time.process_time() - started)
            if len(records) != rows:
                sys.exit(f"{write.__name__} gave {len(records)} records, not {rows}.")
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description="Reading time at ten times the size")
    parser.add_argument("--rows", type=int, default=2000)
    rows = parser.parse_args().rows
    print(f"| Data | {rows:,} rows | {10 * rows:,} rows | Ratio |\n| --- | --- | --- | --- |")
    for name, write in [
        ("One table", write_table),
        ("Raven", write_selection_tables),
        ("A pattern", write_named_files),
    ]:
        small, large = (processor_seconds(write, size) for size in (rows, 10 * rows))
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
