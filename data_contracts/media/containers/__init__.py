"""Comparing the length that a sound file states with what it holds. libsndfile believes the header."""
