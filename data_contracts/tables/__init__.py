"""Reads tables as people save them, with every cell as text."""
