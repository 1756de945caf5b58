"""Text on its way to a model: reading, cleaning, sampling, vocabulary, token arrays and typology."""
