import re

from data_contracts.columns import ROW_COLUMNS, audio_columns, audit
from data_contracts.contract import UNIDENTIFIED, Column, Contract, Credit, TaskSpec

MEASUREMENTS = {
    "Dur": "Duration in seconds",
    "F0Mean": "Mean fundamental frequency",
    "Fpeak": "Peak frequency",
    "WienEntrMean": "Mean Wiener entropy",
    "Harmonicity": "Harmonicity",
    "Q25": "First quartile of spectral energy",
    "Q50": "Median of spectral energy",
    "Q75": "Third quartile of spectral energy",
    "AMVar": "Amplitude variation",
    "AMRate": "Rate of amplitude modulation",
    "AMExtent": "Extent of amplitude modulation",
    "DFMin": "Minimum formant dispersion",
}
CONTEXTS = (
    *("AfterNursing", "Barren", "BeforeNursing", "Castration", "Crushing", "Enriched", "Fighting", "Huddling"),
    *("Isolation", "MissedNursing", "NegativeConditioning", "NovelObject", "PositiveConditioning", "Restrain"),
    *("Reunion", "Run", "Surprise"),
)

UNKNOWN_PIGS = "NMBU-Transit"
# The three IASP teams share litters, so the team is no part of the key. Numbers that recur across years are merged.
_GROUP_PATTERNS = {
    "ETHZ": re.compile(r"ETHZETHZ[A-Za-z]+pig(X|[0-9]{2})[0-9]+\.wav$"),
    "FBN": re.compile(r"FBNFBN[A-Za-z]+[0-9]{8}VT([0-9]+)[HL]F"),
    "IASP": re.compile(r"IASPIASP[A-Za-z]+([0-9]+)"),
    "NMBU": re.compile(r"NMBUNMBU[A-Za-z]+Pair([0-9]+)"),
}


def group_of(audio_filename: str) -> str | None:
    """Return the pig, litter or pair that a file name shows. The source has no other animal id."""
    if re.match(r"NMBUNMBUTransit \([0-9]+\)\.wav$", audio_filename):
        return UNKNOWN_PIGS
    for team, pattern in _GROUP_PATTERNS.items():
        if match := pattern.match(audio_filename):
            return f"{team}-{match[1].lstrip('0') or '0'}"
    return None


CONTRACT = Contract(
    name="soundwel",
    title="SoundWel pig calls, with animals held out",
    summary="Calls of pigs from birth to slaughter, labelled by valence, context, call type and age.",
    medium="audio",
    subject="a domestic pig",
    group_unit="pig, litter or pair",
    held_out="Whole pigs, litters or pairs, as far as the file names tell them apart. Where in doubt they are merged.",
    max_frequency_hz=16000,
    site="Recording Team",
    extra_splits={UNIDENTIFIED: "Calls of unknown pigs, which may also be in the other splits. Do not train on them."},
    columns=(
        *ROW_COLUMNS,
        Column(name="Valence", role="label", description="Pos or Neg"),
        Column(name="Context Category", role="label", description="The situation"),
        Column(name="Type", role="label", description="HF or LF; null where it was not measured"),
        *audio_columns(),
        Column(name="Age Category", role="prompt", description="Piglet, Weaner or GrFinishing"),
        Column(name="Sex", role="prompt", description="female or male"),
        *(Column(name=name, role="prompt", type="float", description=text) for name, text in MEASUREMENTS.items()),
        audit("Recording Team", "Nearly fixes the valence, and fixes the age"),
        audit("Context", "The team's own name for the situation"),
        audit("Call Type (Freq)", "The finer call type"),
    ),
    tasks=(
        TaskSpec(
            name="soundwel_valence",
            label_column="Valence",
            labels=("Positive", "Negative"),
            stored_as={"Pos": "Positive", "Neg": "Negative"},
            question="Was the pig in a situation of positive or of negative valence when it called?",
        ),
        TaskSpec(
            name="soundwel_context",
            label_column="Context Category",
            labels=CONTEXTS,
            question="In which situation did the pig make this call?",
        ),
        TaskSpec(
            name="soundwel_call_type",
            label_column="Type",
            labels=("HF", "LF"),
            question="Is this a high-frequency or a low-frequency call?",
            meanings={"HF": "high frequency, such as a squeal or scream", "LF": "low frequency, such as a grunt"},
            withheld=("F0Mean", "Fpeak", "Q25", "Q50", "Q75", "DFMin"),
        ),
        TaskSpec(
            name="soundwel_age",
            label_column="Age Category",
            labels=("Piglet", "Weaner", "GrFinishing"),
            question="To which age class does the calling pig belong?",
            meanings={"Piglet": "not yet weaned", "Weaner": "weaned", "GrFinishing": "growing or finishing"},
        ),
    ),
    credit=Credit(
        license="cc-by-4.0",
        authors="E. F. Briefer, C. C.-R. Sypherd, P. Linhart, L. M. C. Leliveld and colleagues",
        citation="The Soundwel Database: a labeled pig vocalization repository. Zenodo, DOI 10.5281/zenodo.8252482. "
        "Briefer et al. 2022, Scientific Reports 12, 3409, DOI 10.1038/s41598-022-07174-8.",
        url="https://doi.org/10.5281/zenodo.8252482",
    ),
    limits=(
        "The source has no animal id: groups are inferred from the file names.",
        "The context fixes the valence. Each team recorded one age class, so a model may hear the team, not the pig.",
        "The context Run occurs only among the unidentified calls.",
        "The ETHZ pigs are also in the ungulate dataset's pig_family_heldout. They are not unseen after training here.",
    ),
)
