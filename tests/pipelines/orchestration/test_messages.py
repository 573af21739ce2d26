import re

import pytest

from pipelines.cli import main
from pipelines.orchestration.messages import in_ui_terms


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass a copy as --source-dir.", "Pass a copy as `source_dir` (Launchpad: resources.repositories)."),
        ("Or add --allow moved-groups.", "Or add `allow: [moved-groups]` (Launchpad: ops.pigs__published)."),
        ("Pass --allow-unverified to go", "Pass `allow_unverified: true` (Launchpad: ops.pigs__source) to go"),
        ("With `--extend a/b@c`, or", "With `extend: a/b@c` (Launchpad: ops.pigs__splits), or"),
        ("With --extend /a--sample/b.", "With `extend: /a--sample/b` (Launchpad: ops.pigs__splits)."),
        (f"With --extend /my home/{'0' * 64}", f"With `extend: /my home/{'0' * 64}` (Launchpad: ops.pigs__splits)"),
        ("Without --extend it works.", "Without `extend` (Launchpad: ops.pigs__splits) it works."),
        ("Use --set folds=3.", "Use `folds: 3` (Launchpad: ops.pigs__media or ops.pigs__splits)."),
        (
            "Run `python -m pipelines build pigs --sample`.",
            "Run the job build_pigs with `sample: true` (Launchpad: ops.pigs__source).",
        ),
        ("Published (`python -m pipelines publish /a b`)", "Published (the asset pigs/published)"),
        ("See `python -m pipelines view pigs --sample`.", None),
        ("The files a--sample, /b/--public and --tag.wav differ --", None),
    ],
)
def test_flags_become_settings_and_other_text_stays(message, shown):
    assert in_ui_terms(message, "pigs") == (shown or message)


@pytest.mark.parametrize("command", ["build", "publish"])
def test_every_flag_has_a_setting(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) - {"--help", "--json"}
    assert flags and "--" not in in_ui_terms(" or ".join(flags), "pigs")
