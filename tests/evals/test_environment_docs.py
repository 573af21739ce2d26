import runpy

from evals.environments import ENVIRONMENTS
from tests.support import ROOT


def test_the_tables_in_the_docs_are_those_of_the_code():
    script = runpy.run_path(str(ROOT / "scripts" / "environment_docs.py"))
    page = script["PAGE"].read_text("utf-8")
    assert all(f"<!-- {name} -->\n| Argument |" in page for name in ENVIRONMENTS)
    assert page == script["with_current_tables"](page), "Run `python -m scripts.environment_docs`."
