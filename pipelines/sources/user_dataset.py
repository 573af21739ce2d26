"""Makes a `Source` from a user's TOML file, its tables and its media."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from data_contracts.contract import UNIDENTIFIED, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import Drop
from pipelines.core.draft import drop
from pipelines.core.member import Member
from pipelines.core.record import Record
from pipelines.intake.chosen_sides import Choice, choose_sides
from pipelines.intake.config import DatasetConfig, read_config, same_column
from pipelines.intake.contract import (
    RECORDING,
    VIDEO,
    contract_before_download,
    make_contract,
    make_tasks,
    stored_names,
)
from pipelines.intake.dataset_rows import DatasetRow, GatheredRows, Span
from pipelines.intake.files import LocalFiles, RecordFiles, choose_downloads, local_tables
from pipelines.intake.gathering import gather_rows, medium_of_rows
from pipelines.intake.group_checks import group_warnings, site_warnings, unplaced_animals
from pipelines.intake.stored_columns import StoredColumns, read_columns
from pipelines.intake.times import hours_warnings, overlap_warnings, refuse_minutes_as_hours, span_warnings
from pipelines.sources.source import DownloadedFiles, PublicFiles, Source, UserFiles


def user_source(toml: Path) -> Source:
    """Return the source that a TOML file describes. Nothing is downloaded until the source stage."""
    config, base = read_config(toml), toml.absolute().parent
    if not (config.record or config.downloads):
        return _read(config, toml, LocalFiles(base, config))

    def read(members: Sequence[Member]) -> Source:
        files = RecordFiles(base, config, members)
        source = _read(config, toml, files)
        return replace(source, parse=lambda _: source.parse(files.media_members))

    beside_toml = tuple(path for name in config.all_tables for path in local_tables(base, name))
    choose = partial(choose_downloads, base, config)
    origin = (
        PublicFiles(choose, read, beside_toml, config.record)
        if config.record
        else DownloadedFiles(choose, read, beside_toml, config.downloads)
    )
    contract, extend = contract_before_download(config), config.release_to_extend(base)
    return Source(contract, origin, lambda members: read(members).parse(()), config.recipe, extend=extend)


def _read(config: DatasetConfig, toml: Path, files: LocalFiles | RecordFiles) -> Source:
    named = config.columns
    found = gather_rows(config, files)
    stored = read_columns(found, config, toml)
    main = stored.labels[0]
    labelled = [row for row, label in zip(found.rows, main.values, strict=True) if label]
    medium, unused = medium_of_rows(found, labelled)
    takes_frames = config.video == "frame"
    if medium != ("image" if takes_frames else "audio") and found.cuts_calls:
        raise OpenFarmError(f"{toml}: start, end and channel are for calls inside sound recordings. Remove them.")

    groups = {column: stored.values[column] for column in named.group_names}
    animal = named.group_names[0]
    site = next((column for column in stored.values if same_column(column, named.site) and column not in groups), None)
    chosen = _choice(found, stored, site, config, toml) if config.test_groups else Choice([None] * len(found.rows))
    entries, links = _entries(found, stored.values, chosen.sides, config)
    bands = main.bands(zip(*groups.values(), strict=True))

    # A file is no animal's home, so the warnings about homes leave file columns out.
    homes = {column: values for column, values in groups.items() if column not in found.file_columns}
    warnings = [
        *files.warnings,
        *found.warnings,
        *stored.warnings,
        *(group_warnings(homes) if homes else ()),
        *(site_warnings(animal, site, stored.values) if site and animal in homes else ()),
        *chosen.warnings,
        *unused,
        *span_warnings(found.table, labelled),
        *overlap_warnings(found, stored.labels),
        *hours_warnings(found.table, labelled),
        *_warnings(found, entries, config),
    ]
    columns = [*stored.columns, VIDEO if takes_frames else RECORDING] if found.cuts_calls else stored.columns
    limits = (*found.limits, *(unplaced_animals(homes) if homes else ()))
    paths = {row.path: files.folder / row.path for row in labelled if row.path} if isinstance(files, LocalFiles) else {}
    return Source(
        contract=make_contract(config, medium, columns, make_tasks(config, stored.labels, bands), limits, chosen.sites),
        origin=UserFiles(paths, tuple(dict.fromkeys(warnings))),
        parse=partial(_attach_media, found, labelled, entries, "video" if takes_frames else "recording"),
        recipe=config.recipe,
        links=links,
        extend=config.release_to_extend(toml.absolute().parent),
    )


def _choice(found: GatheredRows, stored: StoredColumns, site: str | None, config: DatasetConfig, toml: Path) -> Choice:
    groups = {column: stored.values[column] for column in config.columns.group_names}
    rows = zip(stored.labels[0].values, groups[config.columns.group_names[0]], strict=True)
    has_side = [bool(label and animal) for label, animal in rows]

    def of_rows_on_a_side(values: Sequence[Value]) -> list[Value]:
        return [value if keep else None for value, keep in zip(values, has_side, strict=True)]

    recordings = of_rows_on_a_side([row.path if found.cuts_calls else None for row in found.rows])
    sites = {site: of_rows_on_a_side(stored.values[site])} if site else {}
    return choose_sides(config.test_groups, groups, sites, recordings, toml)


def _entries(
    found: GatheredRows, values: Mapping[str, Sequence[Value]], sides: Sequence[str | None], config: DatasetConfig
) -> tuple[list[Record | Drop], tuple[tuple[str, ...], ...]]:
    """Return a record or a drop for each used row, and the groups linked by rows that give no record of an animal."""
    named, names = config.columns, stored_names(config.columns)
    entries: list[Record | Drop] = []
    links = set()
    for index, (row, side) in enumerate(zip(found.rows, sides, strict=True)):
        cells = {column: values[column][index] for column in values}
        groups = [f"{column}={cells[column]}" for column in named.group_names if cells[column]]
        has_label, has_animal = cells[named.label[0]] is not None, cells[named.group_names[0]]
        if len(groups) > 1 and not (has_label and has_animal):
            links.add(tuple(groups))
        if not row.is_used:
            continue
        # Counted among the data rows, so that a title or a blank line changes nothing.
        path = row.path if row.path and (has_label or row.span or not row.number) else f"row {index + 1}"
        if not has_label:
            entries.append(_unlabelled(row, path, named.label[0]))
            continue
        if not has_animal:
            groups, side = [UNIDENTIFIED], UNIDENTIFIED
        key = json.dumps([groups, *(cells[column] for column in named.prompt)])
        stored = {names[column]: value for column, value in cells.items()}
        entries.append(Record(path, tuple(groups), stored, span=row.span, channel=row.channel, side=side, key=key))
    entries += [drop(path, "unlabelled", "its path does not match the pattern") for path in found.unmatched]
    return entries, tuple(sorted(links))


def _unlabelled(row: DatasetRow, path: str, label: str) -> Drop:
    """Return the drop of a row with no label. It does not name the table, whose path may name a person."""
    cause = "marks a point, and no stretch of sound" if row.is_point else f"has no {label}"
    detail = f"it {cause}" if row.is_point else ""
    if row.selection:
        detail = f"selection {row.selection} {cause}"
    return drop(_call_name(path, row.span, row.channel) if row.path and row.span else path, "unlabelled", detail)


def _call_name(path: str, span: Span | None, channel: int | None) -> str:
    return path + (f" at {span[0]:g} s" if span else "") + (f" in channel {channel}" if (channel or 1) > 1 else "")


def _warnings(found: GatheredRows, entries: Sequence[Record | Drop], config: DatasetConfig) -> Iterator[str]:
    if points := [row for row in found.rows if row.is_point and row.is_used]:
        yield (
            f"{len(points):,} label(s) mark a point, and no stretch of sound, and are left out: "
            f"{found.table.places(points)}. To use one, give it a length."
        )
    # In one table, the manifest's name for a row is enough to find it.
    if len(found.table_names) > 1:
        used = (row for row in found.rows if row.is_used)
        dropped = (row for row, entry in zip(used, entries, strict=False) if isinstance(entry, Drop))
        if places := [found.short_place(row) for row in dropped if not row.is_point]:
            yield f"{len(places):,} row(s) have no {config.columns.label[0]}, and are left out: {list_some(places)}."
    if unidentified := sum(isinstance(entry, Record) and entry.side == UNIDENTIFIED for entry in entries):
        yield f"{unidentified:,} row(s) have no {config.columns.group_names[0]}, and go to the split {UNIDENTIFIED}."
    if config.test_groups and "test_share" in config.model_fields_set:
        yield "test_share is not used, as test_groups names the test side."


def _attach_media(
    found: GatheredRows,
    labelled: Sequence[DatasetRow],
    entries: Sequence[Record | Drop],
    whole: str,
    members: Sequence[Member],
) -> Iterator[Record | Drop]:
    """Give each record its file. `whole` names the group of all that is taken from one file."""
    by_path = {member.name: member for member in members}
    refuse_minutes_as_hours(found.table, labelled, by_path)
    for entry in entries:
        if isinstance(entry, Drop) or found.media is None:
            yield entry
            continue
        member = by_path[entry.source_path]
        record = replace(entry, media=member, source_path=_call_name(member.name, entry.span, entry.channel))
        if found.cuts_calls:
            # Calls from one recording share its background, whoever made them. Its hash survives renaming.
            recording = member.sha256[:12]
            links = () if record.side == UNIDENTIFIED else (f"{whole}={recording}",)
            record = replace(
                record, groups=(*links, *record.groups), values=record.values | {RECORDING.name: recording}
            )
        yield record
