"""Declares the columns that the pipeline itself fills in, so that each contract can include them."""

from data_contracts.contract import Column, ColumnType

MAX_CLIP_SECONDS = 120

ROW_COLUMNS = (
    Column(name="id", role="id", description="Opaque row id"),
    Column(name="group_id", role="group", description="The unit that is held out"),
    Column(
        name="fold_id",
        role="fold",
        type="int",
        description="0 on the test side, from 1 on the training side, and null in extra splits",
    ),
    Column(name="source_path", role="audit", description="The file name or row in the source"),
)
_CONTENT = Column(name="content_sha256", role="audit", description="Hash of the decoded content")

IMAGE_COLUMNS = (
    Column(name="image", role="media", type="image", description="The picture, upright"),
    Column(name="width_px", role="audit", type="int", description="Width of the picture"),
    Column(name="height_px", role="audit", type="int", description="Height of the picture"),
    _CONTENT,
)

SOUND_FEATURES = ("rms_energy", "peak_abs_amplitude", "zero_crossing_rate", "spectral_centroid_hz")
_MEASUREMENTS: tuple[tuple[str, ColumnType, str], ...] = (
    ("duration_sec", "float", "Length of the clip"),
    ("sample_rate_hz", "int", "Sample rate of the clip"),
    ("channels", "int", "Channels of the clip"),
    ("rms_energy", "float", "Root mean square, with full scale at 1"),
    ("peak_abs_amplitude", "float", "Largest absolute sample"),
    ("zero_crossing_rate", "float", "Share of neighbouring samples that differ in sign"),
    ("spectral_centroid_hz", "float", "Magnitude-weighted mean frequency of the whole clip"),
    ("source_duration_sec", "float", "Length of the source recording"),
    ("source_sample_rate_hz", "int", "Sample rate of the source recording"),
    ("source_channels", "int", "Channels of the source recording"),
    ("excerpt_strategy", "string", "How the clip was cut from the recording, if it was"),
    ("excerpt_windows_sec", "string", "JSON list of the clip's start_sec and end_sec in the recording"),
)


def audio_columns(*shown: str) -> tuple[Column, ...]:
    """Return the columns of a clip, its spectrogram and its measurements. A model may see those named in `shown`."""
    return (
        Column(name="audio", role="media", type="audio", description="Mono 16-bit WAV"),
        Column(name="spectrogram", role="media", type="image", description="Spectrogram of the clip"),
        *(
            Column(name=name, role="prompt" if name in shown else "audit", type=kind, description=description)
            for name, kind, description in _MEASUREMENTS
        ),
        _CONTENT,
    )


def audit(name: str, description: str = "", type: ColumnType = "string", **flags: bool) -> Column:
    """Declare a column that is kept in the release, but never shown to a model."""
    return Column.model_validate({"name": name, "role": "audit", "type": type, "description": description, **flags})
