"""The model archive, and the validation of what is read from it."""
