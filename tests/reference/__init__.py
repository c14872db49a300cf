"""Comparisons with transformers and llama.cpp."""
