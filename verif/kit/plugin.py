"""The pytest options of the verification kit."""
