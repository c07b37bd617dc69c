"""What was seen and what is assumed: frozen, validated, and free of inference."""
