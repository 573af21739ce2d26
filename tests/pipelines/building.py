"""Running the command line inside the test's process, and small datasets to run it on."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from data_contracts.releases.release import open_folder
from pipelines.cli import main
from pipelines.sources.samples.synthesis import call, wav


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def cli(*args):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(arg) for arg in args])
    return Outcome(status, out.getvalue(), err.getvalue())


def build(*args):
    """Build one dataset and open its release."""
    done = cli("build", "--workers", 1, *args, "--json")
    assert done.status == 0, done.err
    (built,) = json.loads(done.out).values()
    return open_folder(Path(built["path"]))


def refused(*args, status=1):
    done = cli("build", "--workers", 1, *args)
    assert done.status == status, done.out + done.err
    assert "Traceback" not in done.err
    return done.err


def values(release, split, column):
    return [row.values[column] for row in release.rows(split)]


def card(release):
    return release.fetch("README.md").read_text(encoding="utf-8")


GOATS_TOML = """name = "goat_calls"
table = "calls.csv"
media = "clips"
license = "cc-by-4.0"
{top}
[columns]
file = "filename"
label = "valence"
groups = ["goat", "farm"]
prompt = ["age"]
"""


def goat_dataset(folder, goats=8, calls=4, top=""):
    """Synthetic calls of goats, two to a farm. Returns the TOML file."""
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    lines = ["filename,valence,goat,farm,age"]
    for goat in range(goats):
        for number in range(calls):
            name = f"g{goat}_{number}.wav"
            (folder / "clips" / name).write_bytes(wav(call(name, 0.6, 8000, 400), 8000))
            lines.append(f"{name},{('calm', 'upset')[number % 2]},G{goat},Hof Süd {goat // 2},{1.5 + goat % 3}")
    (folder / "calls.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "goats.toml").write_text(GOATS_TOML.format(top=top), encoding="utf-8")
    return folder / "goats.toml"


def edit(path, old, new, count=-1):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, count), encoding="utf-8")


def append(path, *lines):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
