"""File input and output: text streams, directory listings, atomic writes and output checks."""
