"""Parses a source's files into records, and compares their counts with the published ones. This is the second stage."""

import json
from collections import Counter
from dataclasses import dataclass, replace

from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Drop, Provenance
from data_contracts.support.files import sha256
from pipelines.core.draft import Draft, refuse_if_many_failed
from pipelines.core.record import Record
from pipelines.origins.origin import ACCEPT_FILES, SourceFiles
from pipelines.sources.source import Source


@dataclass(frozen=True)
class Parsed:
    draft: Draft
    records: list[Record]
    links: list[tuple[str, ...]]


def parse_source(source: Source, files: SourceFiles) -> Parsed:
    pins = source.origin.pins if files.is_from_origin else {}
    completed = source.completed(files.members)
    # The source stage has given the warnings of a source that was complete by then.
    warnings = [] if completed is source else list(completed.origin.warnings)
    source = completed
    entries = list(source.parse(sorted(files.members, key=lambda member: (member.name, member.sha256))))
    records = [entry for entry in entries if isinstance(entry, Record)]
    dropped = [entry for entry in entries if isinstance(entry, Drop)]

    verified = files.verified
    if verified and (difference := _difference_from_expected(source, records)):
        warning = f"The counts of {source.name} differ from the published ones: {difference}."
        if files.rests_on_counts and not files.allow_unverified:
            raise OpenFarmError(f"{warning} Check that the download is complete. ", *ACCEPT_FILES)
        verified = not files.rests_on_counts
        warnings.append(warning)

    contract = source.contract
    # With the authors' pictures for some rows and ours for others, the style could tell the label.
    if source.has_spectrograms and (lacking := sum(record.spectrogram is None for record in records)):
        records = [replace(record, spectrogram=None) for record in records]
        warnings.append(
            f"The authors' spectrogram is missing for {lacking:,} call(s), so every spectrogram was drawn from its "
            "sound, and none is theirs."
        )
        contract = contract.model_copy(update={"limits": (*contract.limits, warnings[-1])})

    provenance = Provenance(
        pins=pins,
        content_sha256=sha256("".join(sorted(map(_digest, records)))),
        verified=verified,
        synthetic=files.synthetic,
    )
    draft = Draft(contract, provenance, len(entries), dropped, warnings)
    refuse_if_many_failed(draft)
    return Parsed(draft, records, list(source.links))


def _difference_from_expected(source: Source, records: list[Record]) -> str:
    found = Counter(source.contract.main_task.label_of(record.values) for record in records)
    return "; ".join(
        f"{found[label]:,} labelled {label}, not {count:,}"
        for label, count in source.expected.items()
        if found[label] != count
    )


def _digest(record: Record) -> str:
    """Hash what was read, so that packing the files again or saving a table again changes nothing."""
    files = [member.sha256 for member in (record.media, record.spectrogram) if member]
    read = [record.source_path, record.groups, record.values, record.span, files]
    return sha256(json.dumps([*read, record.channel] if record.channel else read, sort_keys=True))
