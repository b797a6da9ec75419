"""Parameter estimation from counts: A and π, B, the unknown-word model and the lemmatizer."""
