"""Looking for leakage in anyone's dataset of Parquet splits."""
