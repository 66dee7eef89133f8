"""What was decided at generation: the catalog's types, its schemas, and what is published."""
