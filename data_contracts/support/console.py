"""Prints tables and messages for the commands, and turns their failures into exit statuses."""

import io
import re
import sys
from collections.abc import Callable, Iterable, Sequence

from data_contracts.errors import OpenFarmError, UsageError


def printable(text: str) -> str:
    """Escape the control characters with which text from a dataset or a server could steer a terminal."""
    return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in text)


def say(message: str) -> None:
    """Print progress or a warning to stderr, so that stdout holds only the result."""
    print(printable(message), file=sys.stderr, flush=True)


def confirm(question: str, *, unattended: bool = False) -> bool:
    """Ask a question, and return whether the user says yes. Without a terminal, return `unattended`."""
    if not (sys.stdin and sys.stdin.isatty()):
        return unattended
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(len(line[index]) for line in lines) for index in range(len(header))]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def run_command(command: Callable[[], int]) -> int:
    """Run a command and return its exit status. Expected failures print a message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return command()
    except (OpenFarmError, OSError) as error:
        say(f"error: {describe_failure(error)}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        say("Interrupted.")
        return 1


def describe_failure(error: OpenFarmError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space, then run the command again."
    return str(error)


def spreadsheet_cell(value: object) -> object:
    """Put a quote before text that a spreadsheet would run as a formula. A plain number is none."""
    is_formula = isinstance(value, str) and re.match(r"\s*[=+@-](?![\d.]+$)", value)
    return f"'{value}" if is_formula else value
