"""What users pass, in one checked form."""
