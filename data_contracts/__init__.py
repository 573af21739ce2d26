"""What a release is: contracts, manifest, lock file, and the media recipes that building and scoring share."""
