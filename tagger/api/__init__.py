"""The Python interface: loading, training, refining and evaluating taggers."""
