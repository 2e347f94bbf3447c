"""Sheets for a blind coder: what they may show, and how their rows find the way back."""
