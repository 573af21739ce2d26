"""Decodes, measures, draws and encodes sounds and pictures, in the same way for building and for scoring."""
