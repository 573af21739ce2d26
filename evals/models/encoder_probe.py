"""Fits the probe on the encoder of `-m probe/...`, and caches the embeddings by model and content."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.media.audio import Sound
from data_contracts.media.images import image_fingerprint
from data_contracts.support import settings
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say
from data_contracts.support.files import file_digest, sha256, write_or_warn
from data_contracts.support.progress import progress_bar
from evals.models.probe import NO_FIELDS, Embedding, Probe
from evals.runs.results import ModelInfo
from evals.tasks.input import Input
from evals.tasks.media import sound_of, without_padding
from evals.tasks.task import Example, Task

_ROWS_EMBEDDED_TWICE = 2
_WINDOWS = "evals.models.windows"
_NOT_KEPT = "the embeddings are not kept for the next run"
_MODALITIES = {"audio": "audio", "image": "vision", "text": "text"}


class EncoderProbe(Probe):
    can_be_saved = True

    def __init__(self, reference: str, revision: str | None = None, arguments: Mapping[str, Any] | None = None) -> None:
        """Find the encoder in a file, a folder or OWNER/NAME[@REVISION]. A resumed run passes its `revision`."""
        self._name = reference
        if reference.lower().endswith(".onnx"):
            self._load, revision, key = _find_onnx(Path(reference).expanduser(), arguments or {})
        else:
            self._load, revision, key = _find_for_transformers(reference, revision)
        self._cache = settings.home() / "cache" / "embeddings" / sha256(key)[:16]
        super().__init__(self._embed_rows, ModelInfo(kind="probe", revision=revision, is_fitted=True))
        self._towers = self._find_towers()
        self.default_arguments = {"modality": _MODALITIES[self._towers[0]], **NO_FIELDS}

    @cached_property
    def _encoder(self) -> Any:
        """Load the encoder only when a row is not in the cache, as importing torch alone takes seconds."""
        return self._load()

    def _find_towers(self) -> list[str]:
        """Return the media that the encoder takes. They are kept beside its embeddings."""
        path = self._cache / "towers.json"
        with suppress(OSError, ValueError):
            if isinstance(kept := json.loads(path.read_bytes()), list):
                return kept
        write_or_warn(path, json.dumps(list(self._encoder.towers)).encode(), _NOT_KEPT)
        return list(self._encoder.towers)

    def embed(self, inputs: Sequence[Input]) -> list[Embedding]:
        return list(self._encoder.embed_all(map(self._part_of, inputs)))

    def _embed_rows(self, task: Task, examples: Sequence[Example]) -> list[Embedding]:
        say(f"Embedding {len(examples):,} rows of {task.info.name}")
        paths, found, missing = [], {}, {}
        with progress_bar("Reading", len(examples), "row") as bar:
            for example in examples:
                paths.append(path := self._cache / f"{_content_hash(self._part_of(task.inputs(example)))[:32]}.npz")
                if embedding := _read(path):
                    found[path] = embedding
                else:
                    missing[path] = example
                bar.update()
        if missing:
            found |= self._embed_and_keep(task, missing)
        say(f"{task.info.name}: {len(missing):,} row(s) embedded, {len(examples) - len(missing):,} from the cache")
        return [found[path] for path in paths]

    def _embed_and_keep(self, task: Task, missing: Mapping[Path, Example]) -> dict[Path, Embedding]:
        # The media is decoded again, since all of it would not fit in memory.
        inputs = (self._part_of(task.inputs(example)) for example in missing.values())
        found: dict[Path, Embedding] = {}
        with progress_bar("Embedding", len(missing), "row") as bar, closing(self._encoder.embed_all(inputs)) as made:
            for (path, example), embedding in zip(missing.items(), made, strict=True):
                if not all(np.isfinite(vector).all() for vector in embedding.values()):
                    raise OpenFarmError(f"{self._name} gives NaN for row {example.id}. Try another encoder.")
                if len(found) < _ROWS_EMBEDDED_TWICE:
                    self._require_repeatable(self._part_of(task.inputs(example)), embedding)
                _write(path, embedding)
                found[path] = embedding
                bar.update()
        return found

    def _require_repeatable(self, given: Sound | Image | str, first: Embedding) -> None:
        again = self._encoder.embed(given)
        # A GPU may add numbers up in another order each time.
        if any(np.abs(again[layer] - vector).max() > 1e-4 * np.abs(vector).max() for layer, vector in first.items()):
            raise OpenFarmError(
                f"{self._name} gives two embeddings for one row, so its score would change from run to run. It may "
                "mask or crop at random. Turn that off in its configuration, or embed the rows yourself and use "
                "--embeddings."
            )

    def _part_of(self, given: Input) -> Sound | Image | str:
        towers = self._towers
        if "audio" in towers and (sound := sound_of(given)):
            return without_padding(sound)
        if "image" in towers and given.image is not None:
            return given.image
        if "text" in towers and given.sound is None and given.image is None:
            return given.text or "\n".join(f"{name}: {value}" for name, value in given.fields.items()) or "none"
        raise UsageError(
            f"{self._name} takes {' or '.join(towers)}, which this task does not show. Choose another modality."
        )


def _find_for_transformers(reference: str, revision: str | None) -> tuple[Callable[[], Any], str, str]:
    """Return the encoder's loader, its revision, and a text that names all that its embeddings depend on."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise OpenFarmError(
            "Encoders need torch and transformers. Install this package with its extra: "
            "pip install '.[encoders]' in the checkout."
        )
    folder = Path(reference).expanduser()
    repo, _, asked = reference.partition("@")
    is_local = bool(reference) and folder.is_dir()
    revision = _folder_hash(folder) if is_local else _commit(repo, revision or asked or None)

    def load() -> Any:
        from evals.models.encoder import Encoder

        return Encoder(folder, None) if is_local else Encoder(repo, revision)

    return load, revision, f"{code_digest('evals.models.encoder', _WINDOWS)} {revision} {version('transformers')}"


def _find_onnx(path: Path, arguments: Mapping[str, Any]) -> tuple[Callable[[], Any], str, str]:
    if not find_spec("onnxruntime"):
        raise OpenFarmError(
            "ONNX encoders need onnxruntime. Install this package with its extra: "
            "pip install '.[onnx]' in the checkout."
        )
    if not path.is_file():
        raise OpenFarmError(f"There is no file {path}. Check the path.")
    from evals.models.onnx_encoder import OnnxEncoder

    # A large model keeps its weights in a second file, whose name begins with that of the first.
    weights = sorted(
        file for file in path.parent.iterdir() if file.name.startswith((f"{path.name}.data", f"{path.name}_data"))
    )
    revision = sha256(" ".join(map(file_digest, [path, *weights]))) if weights else file_digest(path)
    code = code_digest("evals.models.onnx_encoder", _WINDOWS)
    key = f"{code} {revision} {sorted(arguments.items())} {version('onnxruntime')}"
    return partial(OnnxEncoder, path, arguments), revision, key


def _commit(repo: str, revision: str | None) -> str:
    """Return the full commit hash of a Hub model, so that the run records the very weights that it loads."""
    from huggingface_hub import hf_hub_download

    if repo.count("/") != 1 or repo.startswith((".", "/", "~")):
        raise UsageError(
            f"probe/{repo} names no folder. Write probe/FOLDER, probe/FILE.onnx, or probe/OWNER/NAME[@REVISION]."
        )
    try:
        # The cache keeps a commit's files in a folder that is named after it.
        return Path(hf_hub_download(repo, "config.json", revision=revision)).parent.name
    except (OSError, ValueError) as error:
        raise OpenFarmError(
            f"{repo} is no folder, and cannot be had from the Hugging Face Hub ({str(error).splitlines()[0]}). "
            "Check the name and revision, the network, and HF_TOKEN if it is private or gated."
        ) from error


def _folder_hash(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise OpenFarmError(f"{folder} has no config.json. Name the folder that `save_pretrained` wrote.")
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return sha256("".join(f"{file_digest(path)} {path.name}\n" for path in files))


def _content_hash(given: Sound | Image | str) -> str:
    if isinstance(given, Sound):
        return sha256(f"sound {given.rate} ".encode() + given.samples.tobytes())
    return sha256(f"text {given}") if isinstance(given, str) else image_fingerprint(given)


def _read(path: Path) -> Embedding | None:
    with suppress(OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
        record = arrays["layers"]
        return {int(layer): record[layer] for layer in record.dtype.names}
    return None


def _write(path: Path, embedding: Embedding) -> None:
    """Write the layers as the fields of one array, which is read several times as fast as an array for each."""
    fields = [(str(layer), vector.dtype, vector.shape) for layer, vector in embedding.items()]
    np.savez(buffer := io.BytesIO(), allow_pickle=False, layers=np.array(tuple(embedding.values()), fields))
    write_or_warn(path, buffer.getvalue(), _NOT_KEPT)
