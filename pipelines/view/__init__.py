"""Writes the HTML page on which a user looks through a release."""
