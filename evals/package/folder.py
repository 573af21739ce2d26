"""Writes a package's folder: its module and lock file, its README, and a copy of the code that scores."""

import json
import re
from importlib.metadata import Distribution, distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, PackageLoader, StrictUndefined

from data_contracts.errors import OpenFarmError
from data_contracts.releases.lock import lock_file_of
from data_contracts.support.code_digest import code_digest
from evals.package.plan import Package
from evals.report.markdown import escaped
from evals.verifiers import SHARED_CODE

_HERE = Path(__file__).parent
# Only the kinds of file that the code has, so that nothing else which lies in a checkout is published.
_CODE_SUFFIXES = (".py", ".typed", ".jinja", ".html", ".css", ".js", ".txt")
_VERIFIERS = "verifiers>=0.3.1,<0.4"  # 0.4 drops audio from a prompt


def package_files(package: Package) -> dict[str, bytes]:
    project, home = _project(), package.module.lower()
    # The name imports in lower case and as it is spelt. Where file names ignore case, only one can be a folder.
    aliases = [f"{package.module}.py"] if package.module != home else []
    templates = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters |= {"text": escaped, "json": json.dumps}
    values = {
        "package": package,
        "project": project.metadata,
        "dependencies": _dependencies(project),
        "included": [*SHARED_CODE, home, *aliases],
        "code": code_digest(*SHARED_CODE),
    }
    texts = {
        path: templates.get_template(f"{Path(path).name}.jinja").render(values)
        for path in ("README.md", "pyproject.toml", f"{home}/__init__.py")
    }
    # prime leaves other files at the top of the folder out of its archive.
    texts[f"{home}/LICENSE"] = next(file for file in project.files or () if file.name == "LICENSE").read_text("utf-8")
    texts |= dict.fromkeys(aliases, f"from {home} import load_environment as load_environment\n")
    files = {path: text.encode() for path, text in texts.items()}
    return files | {f"{home}/openfarm.lock": lock_file_of(package.pins)} | _code()


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OpenFarmError(f"{folder} exists and is not an empty folder. Name a new one, or delete it first.")
    if folder.resolve() == Path.cwd():
        raise OpenFarmError("The package cannot take the place of the current folder. Name a new one.")


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Write all the files or none. Neither `rmdir` nor `rename` touches a folder that was filled meanwhile."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", suffix=".partial", dir=folder.parent) as scratch:
        partial = Path(scratch, "package")
        for name, data in files.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_bytes(data)
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)


def _project() -> Distribution:
    for name in ("openfarm-bench", "openfarm-evals"):
        for installed in distributions(name=name):
            return installed
    raise OpenFarmError("A package takes its version and dependencies from openfarm-bench. Install that first.")


def _dependencies(project: Distribution) -> list[str]:
    left_out = (_HERE / "only_for_building.txt").read_text("utf-8").split()
    needs = [need for need in project.requires or () if "extra ==" not in need]
    return [*(need for need in needs if re.split("[<>=]", need)[0] not in left_out), _VERIFIERS]


def _code() -> dict[str, bytes]:
    root = _HERE.parent.parent
    paths = (path for name in SHARED_CODE for path in (root / name).rglob("*") if path.suffix in _CODE_SUFFIXES)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
