"""The parts of `models/regression.py`: its default prior, and its restatement for speed."""
