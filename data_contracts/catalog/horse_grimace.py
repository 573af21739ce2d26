from data_contracts.columns import IMAGE_COLUMNS, ROW_COLUMNS, audit
from data_contracts.contract import Column, Contract, Credit, TaskSpec

CONTRACT = Contract(
    name="horse_grimace",
    title="Horse grimace crops, with horses held out",
    summary="Crops of the ears, eyes or mouth of seven young horses around castration, each scored 0, 1 or 2.",
    medium="image",
    subject="a horse",
    group_unit="horse",
    held_out="Two whole horses, M6 and M7. They are a fixed choice.",
    balance_within="face_region",
    equal_blocks=True,
    columns=(
        *ROW_COLUMNS,
        Column(name="pain_score", role="label", type="int", description="Strength of the cue: 0, 1 or 2"),
        Column(name="binary_pain_label", role="label", description="no_pain for score 0, else pain"),
        *IMAGE_COLUMNS,
        Column(name="face_region", role="prompt", description="ears, eyes or mouth_nostrils"),
        audit("horse_id", "The horse", identity=True),
        audit("pain_label", "The score in words"),
        audit("face_region_note", "What is scored in that region"),
        audit("source_filename", "Spells out horse, region and score"),
        audit("source_sha256", "Hash of the source file"),
    ),
    tasks=(
        TaskSpec(
            name="region_score",
            label_column="pain_score",
            labels=("0", "1", "2"),
            ordinal=True,
            question="How strongly does this part of the horse's face show the cues of the Horse Grimace Scale?",
            meanings={"0": "cue not present", "1": "cue moderately present", "2": "cue obviously present"},
        ),
        TaskSpec(
            name="binary_pain",
            label_column="binary_pain_label",
            labels=("0", "1"),
            stored_as={"no_pain": "0", "pain": "1"},
            question="Does this part of the horse's face show a cue of the Horse Grimace Scale?",
            meanings={"0": "no cue", "1": "cue present, moderately or obviously"},
        ),
    ),
    credit=Credit(
        license="cc-by-4.0",
        authors="Lencioni and colleagues",
        citation="Automatic Pain Assessment in Horses. Mendeley Data, version 3, DOI 10.17632/t8rtzcgwxm.3. "
        "Lencioni et al. 2021, DOI 10.1371/journal.pone.0258672.",
        url="https://doi.org/10.17632/t8rtzcgwxm.3",
    ),
    limits=(
        "Two test horses, one procedure and one scorer: too few animals for an interval.",
        "Crops are video frames, so many of one horse look alike.",
        "In the raw splits the region predicts the score: 84% of ear crops are 0.",
        "binary_pain is a threshold on the score of one cue. It is no finding of pain.",
    ),
)
