"""Tag a tokenized file with rustling, as a user would. Arguments: MODEL TAGS INPUT OUTPUT."""

import sys
from itertools import batched

from rustling.hmm import HiddenMarkovModel

if __name__ == "__main__":
    model_path, names, source, target = sys.argv[1:]
    tags = names.split()
    model = HiddenMarkovModel(n_states=len(tags))
    model.load(model_path)
    with open(source, encoding="utf-8") as lines, open(target, "w", encoding="utf-8") as out:
        for batch in batched(lines, 2000, strict=False):
            sentences = [line.split() for line in batch]
            for words, states in zip(sentences, model.predict(sentences), strict=True):
                pairs = zip(words, states, strict=True)
                out.write(" ".join([f"{word}/{tags[state]}" for word, state in pairs]) + "\n")
