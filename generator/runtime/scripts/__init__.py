"""`run_script`: runs a model's Python in a sandbox. `apply_plan`: sends its writes."""
