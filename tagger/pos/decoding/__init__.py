"""Tagging with a model: the lattice of candidates, Viterbi and forward-backward."""
