"""Writes an environment as a package that can be installed, or pushed to Prime Intellect's hub."""
