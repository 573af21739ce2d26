"""Follows the guide: saves its TOML files, runs its commands, and finds the output that it shows in theirs."""

import re
import shlex
import shutil
from pathlib import Path

from tests.support import ROOT


def follow_guide(python, real_data, encoder=None):
    """`python(*words)` runs a command and returns what it printed. Without an `encoder`, its step is skipped."""
    for file in ("catmeows/dataset.zip", "pigweb/PigWeb-physiology.csv"):
        shutil.copy(real_data(file), ".")
    guide, printed, checked = (ROOT / "docs/guide.md").read_text("utf-8"), None, 0
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```\n", guide, re.MULTILINE | re.DOTALL):
        if language == "toml":
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block, "utf-8")
        elif language == "sh":
            printed = "".join(_run(python, line, encoder) for line in block.splitlines())
            printed = printed if encoder or "whisper" not in block else None
        elif language == "text" and printed is not None:
            pieces = [" ".join(piece.split()) for piece in block.split("…")]
            assert re.search(".*".join(map(re.escape, pieces)), " ".join(printed.split())), (
                f"{block}\nis not in\n{printed}"
            )
            checked += 1
    assert checked >= 6 and "### Methods" in Path("paper.md").read_text("utf-8")


def _run(python, line, encoder):
    _, *words = shlex.split(line)
    if not encoder and "whisper" in line:
        if "evals.report" not in words:
            return ""
        words.remove("runs/whisper")
    printed = python(*(f"probe/{encoder}" if word.startswith("probe/") else word for word in words))
    is_text = "-o" in words and words[-1].endswith((".md", ".csv"))
    return printed + (Path(words[-1]).read_text("utf-8") if is_text else "")
