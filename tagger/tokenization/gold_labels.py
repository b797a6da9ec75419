"""Gold labels: for each character of a training text, flags for the boundaries before it."""

import numpy as np
from numpy.typing import NDArray

GoldLabels = NDArray[np.uint8]
STARTS_TOKEN, STARTS_SENTENCE, STARTS_MULTIWORD, STARTS_PARAGRAPH = 1, 2, 4, 8
