"""Drops copies, puts whole groups into training, test and folds, and balances the classes. This is the fourth stage."""
