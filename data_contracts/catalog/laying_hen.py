from data_contracts.columns import ROW_COLUMNS, audio_columns, audit
from data_contracts.contract import Column, Contract, Credit, TaskSpec

CONTRACT = Contract(
    name="laying_hen",
    title="Laying hens before and after a stressor, with days held out",
    summary="Excerpts of long recordings of three cages of laying hens: a control, and two that were startled.",
    medium="audio",
    subject="a cage of laying hens",
    group_unit="day of an arm",
    held_out="Whole days of an arm of the experiment. Birds cannot be held out: each arm is one cage, "
    "so the same birds are on both sides.",
    columns=(
        *ROW_COLUMNS,
        Column(name="stress_context", role="label", description="Phase and arm"),
        Column(name="stress_binary", role="label", description="Whether this is a treated cage after its stressor"),
        *audio_columns("duration_sec", "sample_rate_hz", "channels"),
        audit("experimental_day_group", "Arm, week and day", identity=True),
        audit("experiment_group", "control, treatment_1 or treatment_2"),
        audit("stressor", "What was done to the cage"),
        audit("phase", "prestress or poststress"),
        audit("week", "Week of the experiment", "int"),
        audit("day", "Day of that week", "int"),
        audit("clip_index", "Which part of the recording; 1 where it has no parts", "int"),
    ),
    tasks=(
        TaskSpec(
            name="laying_hen_stress_context",
            label_column="stress_context",
            labels=("poststress_control", "prestress_control", "poststress_treatment", "prestress_treatment"),
            question="From which cage and which phase of the stress experiment does this recording come?",
            meanings={
                "poststress_control": "an undisturbed cage, in the later phase",
                "prestress_control": "an undisturbed cage, in the earlier phase",
                "poststress_treatment": "a treated cage, after the stressor",
                "prestress_treatment": "a treated cage, before the stressor",
            },
        ),
        TaskSpec(
            name="laying_hen_stress_binary",
            label_column="stress_binary",
            labels=("stress_response", "not_stress_response"),
            question="Were these hens recorded after they had been exposed to a stressor?",
            meanings={
                "stress_response": "a treated cage, after the stressor",
                "not_stress_response": "before the stressor, or a cage that had none",
            },
        ),
    ),
    credit=Credit(
        license="cc-by-4.0",
        authors="S. Neethirajan",
        citation="Vocalization Patterns in Laying Hens - An Analysis of Stress-Induced Audio Responses. "
        "Zenodo, 2023, DOI 10.5281/zenodo.10433023.",
        url="https://doi.org/10.5281/zenodo.10433023",
    ),
    limits=(
        "The label is the arm and phase of the experiment. An excerpt need not contain a call.",
        "The control was recorded only in weeks 4 and 5, and the age of growing birds can be heard.",
        "The splits are balanced on the four contexts, so a constant answer scores 75% on stress_binary.",
        "The recordings were denoised and have next to nothing below 2 kHz.",
        "The fields describe the file and not the sound, so the text modality has nothing to go on.",
        "Which stressor belongs to which arm is the earlier OpenFARM project's reading, and is unconfirmed.",
    ),
)
