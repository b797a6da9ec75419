"""Named corpora: the treebank catalogue, its downloads, and NLTK's corpora."""
