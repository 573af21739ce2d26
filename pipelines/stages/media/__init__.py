"""Decodes, cuts, measures and draws each file once, on as many workers as there are. This is the third stage."""
