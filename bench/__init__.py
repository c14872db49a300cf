"""Hearth against its peers, interleaved on the same files."""
