"""What the server starts from: its settings, its variables and `custom.py`."""
