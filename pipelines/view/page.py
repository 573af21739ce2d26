"""Writes a release as one HTML file."""

from pathlib import Path

from data_contracts.contract import UNIDENTIFIED
from data_contracts.releases.release import Release
from data_contracts.support.files import write_atomically
from data_contracts.support.nouns import plural
from data_contracts.support.page import asset, base_style, content_policy, script_json, templates
from pipelines.core.cache import Cache
from pipelines.core.draft import REASONS, count_reasons
from pipelines.leakage.near_copies.audio import MIN_SECONDS
from pipelines.view.counts import count_rows
from pipelines.view.listings import PageLists, make_listings
from pipelines.view.rows import as_text, identified_groups, read_placed_rows
from pipelines.view.words import nouns_of

MAX_PAGE_BYTES = 50_000_000
# For the names of the columns, and the sentences on what was sampled.
_MARGIN = 0.02
_ADVICE = {
    "unlabelled": "To keep it, give it a label and build again",
    "not_supplied": "You need do nothing. To keep it in the split unidentified, build from all the source's files",
    "copy": "If the two are filed under different animals, remove the wrong one and build again",
    "label_conflict": "To keep one, correct the wrong label and build again",
    "unparsed": "To keep it, correct its name or row and build again",
    "missing_file": "To keep it, add the file or correct its name, and build again",
    "undecodable": "To keep it, replace the file and build again",
    "too_long": "To keep it, set excerpt_seconds and build again",
}


def write_page(path: Path, release: Release, cache: Cache, max_bytes: int = MAX_PAGE_BYTES) -> PageLists:
    contract, rows = release.contract, read_placed_rows(release)
    nouns = nouns_of(contract, rows)
    script = asset("pipelines.view", "lists.js")
    environment = templates("pipelines.view")
    environment.filters |= {"text": as_text, "number": "{:,}".format, "count_in": lambda key, counts: counts[key]}
    environment.filters["plural"] = plural
    template = environment.get_template(
        "page.html",
        globals={
            "release": release,
            "contract": contract,
            "manifest": release.manifest,
            "counts": count_rows(release, rows, nouns),
            "nouns": nouns,
            "groups": len(identified_groups(rows)),
            "unidentified": sum(placed.side == UNIDENTIFIED for placed in rows),
            "reasons": count_reasons(release.manifest.dropped if release.manifest else ()),
            "meanings": REASONS,
            "advice": _ADVICE,
            "min_seconds": MIN_SECONDS,
            "megabytes": f"{max_bytes / 1e6:g}",
            "style": base_style() + asset("pipelines.view", "page.css"),
            "script": script,
            "policy": content_policy(script),
        },
    )

    def render(listings: PageLists) -> bytes:
        data = {
            "medium": contract.medium,
            "nouns": nouns,
            "columns": listings.columns,
            "shown": [column.name for column in contract.shown_columns(contract.main_task, on_request=True)],
            "labelColumns": [task.label_column for task in contract.tasks],
            "pairs": listings.pairs.entries,
            "dropped": listings.dropped.entries,
            "rows": listings.rows.entries,
            "media": listings.media,
        }
        return template.render(listings=listings, data=script_json(data)).encode()

    frame = len(render(make_listings(release, [], cache, 0)))
    listings = make_listings(release, rows, cache, int(max_bytes * (1 - _MARGIN)) - frame)
    write_atomically(path, render(listings))
    return listings
