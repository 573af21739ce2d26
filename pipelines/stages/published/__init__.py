"""Puts a release on the Hugging Face Hub: checks it, plans the change, commits once, reads it back and pins it."""
