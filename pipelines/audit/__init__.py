"""Looking for leakage in anyone's dataset."""
