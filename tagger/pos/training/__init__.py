"""Model training: counting a tagged corpus, and Baum-Welch on untagged text."""
