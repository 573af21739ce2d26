"""Reports any number of runs as one offline page, a table or a figure."""
