"""The media recipes that building and scoring share."""
