"""The second pass: a log-linear model that chooses among the candidates of uncertain words."""
