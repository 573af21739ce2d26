import argparse
import os
from pathlib import Path

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import write_atomically
from pipelines.intake.drafting import draft_config


def run(args: argparse.Namespace) -> int:
    path = Path(os.path.normpath(args.table.absolute()))
    target = args.table.with_suffix(".toml") if not path.is_dir() else _beside_folder(path)
    if target.exists():
        raise OpenFarmError(f"{target} exists already. Edit it, or move it away to get a new draft.")
    text = draft_config(path, path if path == Path.cwd() else path.parent)
    write_atomically(target, text)
    step = "Name the animal under groups, check the rest" if "\ngroups = []" in text else "Check it"
    print(f'{text}\nWrote {target}. {step}, then run: python -m pipelines build "{target}"')
    return 0


def _beside_folder(folder: Path) -> Path:
    """Return the path for a folder's TOML file: beside it, or inside it if it is the working directory."""
    target = (folder if folder == Path.cwd() else folder.parent) / f"{folder.name}.toml"
    return target.relative_to(Path.cwd()) if target.is_relative_to(Path.cwd()) else target
