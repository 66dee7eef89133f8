"""The brief view of a JSON reply, which a model is shown in place of the whole."""
