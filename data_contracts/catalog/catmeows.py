from data_contracts.columns import ROW_COLUMNS, SOUND_FEATURES, audio_columns, audit
from data_contracts.contract import Column, Contract, Credit, TaskSpec


def owner_of(owner_id: str) -> str:
    """Correct the owner SIM10, which one file has, to SIM01, which the same cat's other 24 files have."""
    return "SIM01" if owner_id == "SIM10" else owner_id


CONTRACT = Contract(
    name="catmeows",
    title="CatMeows, with owners held out",
    summary="Meows of 21 cats, recorded while brushed, alone in a strange room, or waiting for food.",
    medium="audio",
    subject="a domestic cat",
    group_unit="owner",
    held_out="Whole households: no owner, and so no cat and no home, is on both sides.",
    max_frequency_hz=4000,
    columns=(
        *ROW_COLUMNS,
        Column(name="context", role="label", description="The situation that was set up"),
        *audio_columns("duration_sec", *SOUND_FEATURES),
        Column(name="breed", role="prompt", description="Maine Coon or European Shorthair"),
        Column(name="sex_status", role="prompt", description="Sex, and whether neutered"),
        audit("cat_id", "The cat", identity=True),
        audit("owner_id", "Its owner", identity=True),
        audit("recording_session", "Recording round, 1 to 4"),
        audit("vocalization_counter", "The call's number in that round"),
    ),
    tasks=(
        TaskSpec(
            name="catmeows_context",
            label_column="context",
            labels=("brushing", "isolation_unfamiliar_environment", "waiting_for_food"),
            question="In which situation did the cat make this sound?",
            meanings={
                "brushing": "being brushed by its owner",
                "isolation_unfamiliar_environment": "left alone in a place that it does not know",
                "waiting_for_food": "waiting for a meal",
            },
        ),
    ),
    credit=Credit(
        license="cc-by-nc-4.0",
        license_note=(
            "The record's description limits use to research and non-commercial purposes, and its licence is "
            "reported both as CC BY 4.0 and as CC BY-NC 4.0. This release takes the stricter."
        ),
        authors="L. A. Ludovico, S. Ntalampiras, G. Presti, S. Cannas, M. Battini and S. Mattiello",
        citation="CatMeows: A Publicly-Available Dataset of Cat Vocalizations. Zenodo, DOI 10.5281/zenodo.4008297.",
        url="https://doi.org/10.5281/zenodo.4008297",
    ),
    limits=(
        "The labels name a situation. They are no finding of pain or stress.",
        "One owner has every Maine Coon and 43% of the clips, so that breed is on one side only.",
        "The recordings are sampled at 8 kHz and hold nothing above 4 kHz.",
        "One file names the owner SIM10. The cat's other 24 clips say SIM01, and so it is read.",
    ),
)
