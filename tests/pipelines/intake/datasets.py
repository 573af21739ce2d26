"""Small synthetic datasets, read as far as the records."""

from pathlib import Path

from pipelines.sources.user_dataset import user_source
from pipelines.stages.records import parse_source
from pipelines.stages.source import download_source


def write(files):
    """Into the working directory. Up to the records no media is decoded, so a file may hold just its name."""
    for name, content in files.items() if isinstance(files, dict) else zip(files, files, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def describe(top, columns):
    write({"set.toml": f'name = "calls"\n{top}\n[columns]\n{columns}\n'})
    return Path("set.toml")


def read(toml, site=""):
    source = user_source(toml)
    return parse_source(source, download_source(source, Path("downloads").absolute(), site, site, False))


def warnings_of(toml):
    return " ".join(user_source(toml).origin.warnings)


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def of_table(header, rows, columns, top=""):
    """Table-only data, with a column `age` to show."""
    write({"t.csv": table(f"{header},age", [[*row, 1] for row in rows], ";")})
    return describe(f'table = "t.csv"\n{top}', f'prompt = "age"\n{columns}')
