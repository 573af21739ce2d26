import argparse

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import write_atomically
from pipelines.sources.own_data.drafting import draft_config


def run(args: argparse.Namespace) -> int:
    target = args.table.with_suffix(".toml")
    if target.exists():
        raise OpenFarmError(f"{target} exists already. Edit it, or move it away to get a new draft.")
    text = draft_config(args.table)
    write_atomically(target, text)
    print(f'{text}\nWrote {target}. Check it, then run: python -m pipelines build "{target}"')
    return 0
