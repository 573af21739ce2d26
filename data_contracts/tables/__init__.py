"""Tables as people save them. Every cell is read as text."""
