"""Shows findings: as a document of plain text and numbers, which each format writes in its own way."""
