"""Labels new recordings, pictures or records with the model that a run has kept."""
