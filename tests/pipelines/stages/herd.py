"""A synthetic dataset to edit between releases, built by the stages alone, which is quicker than through Dagster."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import soundfile

from data_contracts.errors import as_text
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from pipelines.core.home import Home
from pipelines.sources.samples.synthesis import call, picture
from pipelines.sources.user_dataset import user_source
from pipelines.stages.media.prepare_media import prepare_media
from pipelines.stages.published.publish_release import publish_release
from pipelines.stages.records import parse_source
from pipelines.stages.release.make_release import make_release
from pipelines.stages.source import download_source
from pipelines.stages.splits.extending import Extended, read_extended
from pipelines.stages.splits.split_items import split_items
from tests.support import NOWHERE

REPO = "lab/herd"
RATE = 8000
_COLUMNS = {
    "clips": 'file = "file"',
    "pictures": 'file = "file"',
    "spans": 'file = "file"\nstart = "start"\nend = "end"',
    "table": 'prompt = ["weight"]',
}


@dataclass
class Entry:
    """A row of the user's table."""

    goat: str
    label: str
    origin: int
    """What was recorded. It is stored in an audit column, which tells the truth and which the build does not use."""
    saved: str = "first"
    """`first`, `lossless` (in another container), `altered` (a near copy) or `flat`."""
    start: float = 0
    weight: int | None = None


@dataclass
class Herd:
    folder: Path
    kind: str = "clips"
    entries: list[Entry] = field(default_factory=list)
    warnings: str = ""
    """Of the last build."""
    recorded: int = 0

    def add(self, *goats, labels=("calm", "upset")):
        for goat in goats:
            for label in labels:
                self.entries.append(Entry(goat, label, self.recorded))
                self.recorded += 1
        return self

    def of(self, *goats):
        return [entry for entry in self.entries if entry.goat in goats]

    def change(self, entries, **changes):
        for entry in entries:
            vars(entry).update(changes)

    def remove(self, entries):
        self.entries = [entry for entry in self.entries if entry not in entries]
        return entries

    def copy(self, entry, **changes):
        self.entries.append(replace(entry, **changes))

    def build(self, extend=None, test_share=0.3):
        home, source = Home(settings.home()), user_source(self._write())
        recipe = source.recipe.changed(
            {"test_share": test_share, "folds": 2, "spectrogram_width": 256, "spectrogram_height": 224}
        )
        parsed = parse_source(source, download_source(source, home.downloads, NOWHERE, NOWHERE, False))
        decoded, _ = prepare_media(parsed, recipe, home.cache, home.work, lambda: ThreadPoolExecutor(1))
        earlier = read_extended(extend, decoded, home, settings.lock_path()) if extend else Extended()
        divided = split_items(decoded, source, recipe, home.cache, earlier)
        made = make_release(divided, home, settings.lock_path(), update_lock=True)
        self.warnings = "\n".join([*divided.draft.warnings, *map(as_text, made.warnings)])
        return open_folder(made.folder)

    def _write(self):
        (self.folder / "media").mkdir(parents=True, exist_ok=True)
        lines = ["file,label,goat,origin,start,end,weight"]
        for entry in self.entries:
            weight = entry.origin if entry.weight is None else entry.weight
            cells = [self._save(entry), entry.label, entry.goat, entry.origin, entry.start, entry.start + 0.3, weight]
            lines.append(",".join(map(str, cells)))
        (self.folder / "herd.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        (toml := self.folder / "herd.toml").write_text(
            'name = "herd"\ntable = "herd.csv"\nmedia = "media"\nlicense = "cc-by-4.0"\n[columns]\n'
            f'label = "label"\ngroups = ["goat"]\naudit = ["origin"]\n{_COLUMNS[self.kind]}\n',
            encoding="utf-8",
        )
        return toml

    def _save(self, entry):
        first, other = ("png", "bmp") if self.kind == "pictures" else ("wav", "flac")
        path = self.folder / f"media/{entry.origin}-{entry.saved}.{other if entry.saved == 'lossless' else first}"
        if self.kind == "pictures" and not path.exists():
            image = picture(entry.origin, (64, 64))
            changed = {"altered": image.resize((56, 56)), "flat": image.point(lambda _: 90)}
            changed.get(entry.saved, image).save(path)
        elif self.kind != "table" and not path.exists():
            samples = (call(entry.origin, 0.9 if self.kind == "spans" else 0.4, RATE, 400) * 16_000).astype("int16")
            changed = {"altered": samples[80:] // 2, "flat": samples * 0}
            soundfile.write(path, changed.get(entry.saved, samples), RATE)
        return path.name


def publish(release, **options):
    return publish_release(release, REPO, lock_path=settings.lock_path(), **options)


def column(release, split, name="origin"):
    return {row.values[name] for row in release.rows(split)}
