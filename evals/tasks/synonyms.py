"""Other words for the labels of the built-in tasks. They go with the task, whichever environment asks it."""

_VALENCE: dict[str, tuple[str, ...]] = {"Positive": ("pos",), "Negative": ("neg",)}

SYNONYMS: dict[str, dict[str, tuple[str, ...]]] = {
    "soundwel_valence": _VALENCE,
    "ungulate_valence": _VALENCE,
    "catmeows_context": {
        "isolation_unfamiliar_environment": ("isolation", "unfamiliar environment"),
        "waiting_for_food": ("waiting", "food"),
    },
    "region_score": {
        "0": ("absent", "not present", "no cue", "normal"),
        "1": ("moderate", "moderately present", "equivocal"),
        "2": ("obvious", "obviously present", "marked", "severe"),
    },
    "binary_pain": {
        "0": ("no", "no pain", "not present", "absent"),
        "1": ("yes", "pain", "pain cue", "present", "pain-associated"),
    },
}
