import shutil

from evals.report import exhibits
from evals.report.cli import main
from tests.evals.report.reporting import embedded


def test_media_is_encoded_once_for_all_reports_and_again_if_its_entry_is_damaged(
    sample_releases, run, workspace, monkeypatch
):
    folder = run(sample_releases["catmeows"], "-m", "baseline/majority", "-n", 3).folder
    encoded, cache = [], workspace / "home/cache/reports"
    for name in ("clip_url", "picture_url"):
        encode = getattr(exhibits, name)
        monkeypatch.setattr(exhibits, name, lambda *given, encode=encode: encoded.append(1) or encode(*given))

    def report():
        encoded.clear()
        assert main([str(folder), "-o", "page.html"]) == 0
        return embedded(workspace / "page.html")["media"], len(encoded)

    media, count = report()
    assert (len(media), count) == (6, 0)
    entry = next(cache.iterdir())
    entry.write_bytes(entry.read_bytes()[:-20])
    assert report() == (media, 1)
    shutil.rmtree(cache)
    assert report() == (media, 6)
