"""The release stage: shards, card and manifest, staged, gated and pinned."""
