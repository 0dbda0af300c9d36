"""K nearest neighbours, for classes and for values."""
