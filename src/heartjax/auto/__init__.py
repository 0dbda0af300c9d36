"""`model="auto"`: choose the kind of model and the subset on rows that no search saw."""
