"""From a checked spec to its plan: the grid of cells, and the steps of each."""
