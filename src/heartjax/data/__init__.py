"""From files to a `Dataset`: formats, cells, and the role of each column."""
