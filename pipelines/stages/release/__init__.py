"""Writes the shards, the card and the manifest, checks them and pins the release. This is the fifth stage."""
