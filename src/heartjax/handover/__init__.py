"""Save a fitted model, apply it to new files, and write it out as an equation."""
