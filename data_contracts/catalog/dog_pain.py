from data_contracts.columns import ROW_COLUMNS, audit
from data_contracts.contract import Column, Contract, Credit, TaskSpec

CONTRACT = Contract(
    name="dog_pain",
    title="Dog pain records, with dogs held out",
    summary="Veterinary observations of hospital dogs, labelled by whether the clinician recorded pain.",
    medium="table",
    subject="a dog",
    group_unit="dog",
    held_out="Whole dogs: all observations of a dog are on one side.",
    columns=(
        *ROW_COLUMNS,
        Column(name="aww_category", role="label", description="From the recorded pain type"),
        Column(name="species", role="prompt", caption="Species"),
        Column(name="breed", role="prompt", caption="Breed"),
        Column(name="sex", role="prompt", caption="Sex"),
        Column(name="neuter_status", role="prompt", caption="Neuter status"),
        Column(name="primary_diagnosis", role="prompt", caption="Primary diagnosis", free_text=True),
        Column(name="medical_history", role="prompt", caption="Medical history", free_text=True),
        Column(name="situation", role="prompt", caption="Clinical situation"),
        # Whether these two are filled in at all hints at the label.
        Column(name="time_since_surgery", role="prompt", caption="Time since end of surgery", on_request=True),
        Column(name="recovered_anesthesia", role="prompt", caption="Fully recovered from anesthesia", on_request=True),
        audit("source_subject_id", "The dog", identity=True),
        audit("source_observation_id", "The observation's number for that dog"),
        audit("source_row_index", "Position among the workbook's data rows, from 1", "int"),
        audit("weight"),
        audit("birth_date"),
        audit("patient_type", free_text=True),
        audit("medication", "Over the whole stay, later painkillers included", free_text=True),
        audit("anesthesia", free_text=True),
        audit("orthopedic_exam", free_text=True),
        audit("neurologic_exam", free_text=True),
        audit("pain_type", "The source of the label"),
        audit("pain_origin"),
        audit("pain_duration"),
        audit("estimated_severity"),
        audit("pain_bucket", "The pain type in a few classes"),
        audit("pain_binary", "The label in other words"),
    ),
    tasks=(
        TaskSpec(
            name="dog_pain",
            label_column="aww_category",
            labels=("Negative_Nociceptive", "Neutral_Resting"),
            question="Was this dog in pain at the time of the observation?",
            meanings={"Negative_Nociceptive": "in pain", "Neutral_Resting": "not in pain"},
        ),
    ),
    credit=Credit(
        license="cc-by-4.0",
        authors="the creators named in Zenodo record 15303646",
        citation="Dog Pain Database: A Multidimensional Dataset for Investigating Canine Pain. "
        "Zenodo, DOI 10.5281/zenodo.15303646.",
        url="https://doi.org/10.5281/zenodo.15303646",
    ),
    limits=(
        "Diagnosis and history belong to the dog and the label to the moment, so one prompt can have both labels.",
        "92% of the rows are in pain. The balanced test split is tiny, and a constant scores 92% on the raw one.",
        "Histories hold the dogs' names and dates of visits, and may name people.",
        "Sex and breed keep the source's mixed spellings.",
    ),
)
