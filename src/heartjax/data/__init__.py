"""Files and named datasets to tables, and tables to numeric matrices."""
