"""Gets a source's files from Zenodo, from Mendeley Data or from a folder."""
