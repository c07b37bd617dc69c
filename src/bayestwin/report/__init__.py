"""Figures and the HTML report. They show results and compute none."""
