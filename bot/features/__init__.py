"""One folder for each feature. Its `__init__` declares all that it offers, and `parts` what it works with."""
