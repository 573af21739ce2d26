"""One place for each asset: source, records, media, splits, release and published. All are plain functions."""
