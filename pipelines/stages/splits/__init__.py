"""The splits stage: groups, copies, the solved split, and the balanced subsets."""
