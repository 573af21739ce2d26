"""Makes the folds and the ladder, and fits a model on each fold."""
