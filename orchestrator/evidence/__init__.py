"""From translations to findings: scores, tests, and explanations."""
