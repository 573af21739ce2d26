"""Formats a comparison for the terminal."""

from data_contracts.support.console import format_table
from evals.compare.comparison import Comparison
from evals.scores.metrics import METRICS
from evals.scores.sentences import SYNTHETIC, brief, estimate_text, with_unit

_LONGEST_HEAD = 40


def format_comparison(comparison: Comparison) -> str:
    blocks = [SYNTHETIC] if comparison.synthetic else []
    names = (comparison.first, comparison.second)
    heads = names if max(map(len, names)) <= _LONGEST_HEAD else ("first", "second")
    for task in comparison.tasks.values():
        rows = [
            [
                METRICS[name].name,
                with_unit(name, metric.first),
                with_unit(name, metric.second),
                estimate_text(name, metric.lead, signed=True),
            ]
            for name, metric in task.metrics.items()
        ]
        blocks.append("\n".join([task.sentence, *task.notes]))
        blocks.append(format_table(["", *heads, "difference (95% interval)"], rows))
    settings = [[name, *map(brief, values)] for name, values in comparison.differing_settings.items()]
    blocks.append(
        format_table(["settings that differ", "first", "second"], settings) if settings else "No setting differs."
    )
    return "\n\n".join(blocks)
