import pytest

from pipelines.cli import main
from pipelines.sources import SOURCES


def test_the_help_of_build_names_the_built_in_datasets(capsys):
    with pytest.raises(SystemExit):
        main(["build", "--help"])
    assert f"DATASET {', '.join(sorted(SOURCES))}, all, or" in " ".join(capsys.readouterr().out.split())
