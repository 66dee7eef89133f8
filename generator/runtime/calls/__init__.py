"""The steps of a call: policy, validation, hooks and confirmation."""
