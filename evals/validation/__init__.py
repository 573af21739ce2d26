"""Makes the folds and the ladder, fits a model on each fold, and permutes the labels."""
