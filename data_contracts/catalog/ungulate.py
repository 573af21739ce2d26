from data_contracts.columns import ROW_COLUMNS, SOUND_FEATURES, audio_columns, audit
from data_contracts.contract import Column, Contract, Credit, TaskSpec

PIG_FAMILY = "pig_family_heldout"

CONTRACT = Contract(
    name="ungulate",
    title="Valence of ungulate calls, with animals held out",
    summary="Calls of cattle, sheep, goats, horses, pigs and wild boar in situations of known valence.",
    medium="audio",
    subject="a hoofed animal",
    group_unit="animal",
    held_out="Whole animals. The source files some recordings under several animals, which then count as one.",
    max_frequency_hz=16000,
    balance_within="species",
    site="species",
    extra_splits={PIG_FAMILY: "All pigs and wild boar, for checks of transfer. Its pigs are also in SoundWel."},
    columns=(
        *ROW_COLUMNS,
        Column(name="valence", role="label", description="Positive or Negative"),
        *audio_columns("duration_sec", "sample_rate_hz", "channels", *SOUND_FEATURES),
        audit("species", "The species"),
        audit("animal_id", "The animal, within its species"),
        audit("context", "The situation, which fixes the valence"),
        audit("soundwel_overlap_risk", "likely (pig), weak (wild boar) or no_overlap"),
    ),
    tasks=(
        TaskSpec(
            name="ungulate_valence",
            label_column="valence",
            labels=("Positive", "Negative"),
            question="Was the animal in a situation of positive or of negative valence when it called?",
        ),
    ),
    credit=Credit(
        license="cc-by-4.0",
        authors="Lefèvre, Sypherd and Briefer",
        citation="Machine Learning Algorithms Can Predict Emotional Valence Across Ungulate Vocalizations. "
        "Zenodo, 2025, DOI 10.5281/zenodo.14636641. Paper: DOI 10.1016/j.isci.2025.111834.",
        url="https://doi.org/10.5281/zenodo.14636641",
    ),
    limits=(
        "Shared recordings join many cattle into one group, which can leave that species nearly absent from a side.",
        "In the raw splits the species hints at the label. The balanced splits remove that hint.",
        "Length and loudness predict about as well as richer features, which points to recording conditions.",
        "The pigs are SoundWel's ETHZ pigs. They are not unseen for a model that was trained on SoundWel.",
    ),
)
