"""Making releases: downloads, sources, copies, splits, gates, cards, publishing, audits and the Dagster assets."""
