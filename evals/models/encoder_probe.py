"""Fits the probe on the encoder of `-m probe/...`, and caches the embeddings by model and content."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
_MODALITIES = {"audio": "audio", "image": "vision", "text": "text"}


class EncoderProbe(Probe):
    can_be_saved = True

    def __init__(self, reference: str, revision: str | None = None, arguments: Mapping[str, Any] | None = None) -> None:
        """Load the encoder from a file, a folder or OWNER/NAME[@REVISION]. A resumed run passes its `revision`."""
        self._name = reference
        if reference.lower().endswith(".onnx"):
            self._encoder, revision, key = _open_onnx(Path(reference).expanduser(), arguments or {})
        else:
            self._encoder, revision, key = _open_with_transformers(reference, revision)
        self._cache = settings.home() / "cache" / "embeddings" / sha256(key)[:16]
        super().__init__(self._embed_rows, ModelInfo(kind="probe", revision=revision, is_fitted=True))
        modality = _MODALITIES[next(iter(self._encoder.towers))]
        self.default_arguments = {"modality": modality, **NO_FIELDS}

    def embed(self, given: Input) -> Embedding:
        embedding: Embedding = self._encoder.embed(self._part_of(given))
        return embedding

    def _embed_rows(self, task: Task, examples: Sequence[Example]) -> list[Embedding]:
        embeddings, computed = [], 0
        say(f"Embedding {len(examples):,} rows of {task.info.name}")
        with progress_bar("Embedding", len(examples), "row") as bar:
            for example in examples:
                given = self._part_of(task.inputs(example))
                path = self._cache / f"{_content_hash(given)[:32]}.npz"
                if (embedding := _read(path)) is None:
                    embedding, computed = self._encoder.embed(given), computed + 1
                    if not all(np.isfinite(vector).all() for vector in embedding.values()):
                        raise OpenFarmError(f"{self._name} gives NaN for row {example.id}. Try another encoder.")
                    if computed <= _ROWS_EMBEDDED_TWICE:
                        self._require_repeatable(given, embedding)
                    _write(path, embedding)
                embeddings.append(embedding)
                bar.update()
        say(f"{task.info.name}: {computed:,} row(s) embedded, {len(examples) - computed:,} from the cache")
        return embeddings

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
        towers = self._encoder.towers
        if "audio" in towers and (sound := sound_of(given)):
            return without_padding(sound)
        if "image" in towers and given.image is not None:
            return given.image
        if "text" in towers and given.sound is None and given.image is None:
            return given.text or "\n".join(f"{name}: {value}" for name, value in given.fields.items()) or "none"
        raise UsageError(
            f"{self._name} takes {' or '.join(towers)}, which this task does not show. Choose another modality."
        )


def _open_with_transformers(reference: str, revision: str | None) -> tuple[Any, str, str]:
    """Return the encoder, its revision, and a text that names all that its embeddings depend on."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise OpenFarmError(
            "Encoders need torch and transformers. Install this package with its extra: "
            "pip install '.[encoders]' in the checkout."
        )
    folder = Path(reference).expanduser()
    repo, _, asked = reference.partition("@")
    is_local = bool(reference) and folder.is_dir()
    revision = _folder_hash(folder) if is_local else _commit(repo, revision or asked or None)
    from evals.models.encoder import Encoder

    encoder = Encoder(folder, None) if is_local else Encoder(repo, revision)
    return encoder, revision, f"{code_digest('evals.models.encoder')} {revision} {version('transformers')}"


def _open_onnx(path: Path, arguments: Mapping[str, Any]) -> tuple[Any, str, str]:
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
    key = f"{code_digest('evals.models.onnx_encoder')} {revision} {sorted(arguments.items())} {version('onnxruntime')}"
    return OnnxEncoder(path, arguments), revision, key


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
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
        return {int(layer): vector for layer, vector in arrays.items()}
    return None


def _write(path: Path, embedding: Embedding) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{str(layer): vector for layer, vector in embedding.items()})
    write_or_warn(path, buffer.getvalue(), "the embeddings are not kept for the next run")
