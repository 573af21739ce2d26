"""Synthetic samples for the earlier OpenFARM datasets: a sample release's rows under their columns and splits."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.releases.release import open_folder

_CREDIT = ["source_url", "source_doi", "license"]
_FEATURES = "rms_energy peak_abs_amplitude zero_crossing_rate spectral_centroid_hz"
COLUMNS = {
    "catmeows": f"""context cat_id owner_id breed breed_code sex_status sex_code recording_session vocalization_counter
        duration_sec sample_rate_hz channels sample_width_bytes frames {_FEATURES} audio_sha256 audio_filename
        audio""".split()
    + _CREDIT,
    "soundwel": [
        *("Recording Team", "Recording Date", "Audio Filename", "Spectrogram Filename", "Age Category", "Age Cat NB"),
        *("Sex", "Context", "Context Category", "Call Type (Freq)", "Call Type NB", "Valence", "F0Mean", "Q25", "Q50"),
        *("Q75", "Fpeak", "Dur", "AMVar", "AMRate", "AMExtent", "Harmonicity", "WienEntrMean", "DFMin"),
        *(f"LPC{number}" for number in range(1, 7)),
        *("Type", "audio", "spectrogram"),
    ],
    "laying_hen": f"""source_audio_id source_group_id species arm_code experiment_group stressor week day phase
        clip_index experimental_day_group mfcc_segment_count stress_context stress_binary audio_filename audio_sha256
        duration_sec sample_rate_hz channels source_duration_sec source_sample_rate_hz source_channels
        excerpt_duration_sec excerpt_max_seconds excerpt_strategy excerpt_window_count excerpt_sample_rate_hz
        excerpt_windows_sec audio_metadata_ok audio_metadata_backend audio {" ".join(_CREDIT)}""".split(),
    "ungulate": f"""species species_raw species_code species_slug animal_id context context_code call_type
        source_reference source_group_id metadata_join_status valence aww_category aww_mapping_note is_pig_family
        soundwel_overlap_risk soundwel_overlap_note audio_filename audio_sha256 duration_sec sample_rate_hz channels
        frames {_FEATURES} audio {" ".join(_CREDIT)}""".split(),
    "dog_pain": f"""source_subject_id source_observation_id source_row_index species breed weight birth_date sex
        neuter_status patient_type primary_diagnosis medical_history medication anesthesia orthopedic_exam
        neurologic_exam situation time_since_surgery recovered_anesthesia pain_type pain_origin pain_duration
        estimated_severity pain_bucket aww_category pain_binary {" ".join(_CREDIT)}""".split(),
    "horse_grimace": f"""image horse_id face_region face_region_code face_region_note pain_score pain_label
        binary_pain_label source_filename source_file_id source_sha256 source_paper_doi {" ".join(_CREDIT)}""".split(),
}


def earlier_files(sample_folder):
    """The files of the repository, by name. Columns that our releases lack are null."""
    release = open_folder(sample_folder)
    name = release.contract.name
    splits = {
        split: [row for shard in shards for row in pq.read_table(sample_folder / shard).to_pylist()]
        for split, shards in release.splits.items()
    }
    if name == "soundwel":
        raw = splits["train_raw"] + splits["test_raw"] + splits["unidentified"]
        splits = {"train": splits["train"], "test": splits["test"], "raw": raw}
    files = {"README.md": b"Synthetic stand-in.\n"}
    for split, rows in splits.items():
        buffer = io.BytesIO()
        pq.write_table(pa.Table.from_pylist([_earlier_row(name, row) for row in rows]), buffer)
        files[f"data/{split}-00000-of-00001.parquet"] = buffer.getvalue()
    return files


def _earlier_row(name, row):
    row = row | {
        "Audio Filename": row["source_path"],
        "audio_filename": f"{name}_{row['id']}.wav",
        "source_audio_id": f"hen_{row['id'][:12]}",
        "source_file_id": row["id"],
    }
    if name == "laying_hen":
        row |= {column: float(row[column]) for column in ("sample_rate_hz", "channels")}
    if name == "catmeows" and row["owner_id"] == "SIM01" and row["id"] < "4":
        row["owner_id"] = "SIM10"
    return {column: row.get(column) for column in COLUMNS[name]}
