"""A reader for each file format. `files.read_file` chooses among them."""
