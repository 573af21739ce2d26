"""Compares the length that a sound file states with what it holds, because libsndfile trusts the header."""
