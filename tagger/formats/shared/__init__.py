"""The interfaces and helpers that the formats share."""
