"""`run_script`: runs a model's Python in a sandbox, with the API's reads."""
