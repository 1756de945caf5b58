"""A sweep as a graph of typed steps. It knows nothing of translation, of storage or of Ray."""
