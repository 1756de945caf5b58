"""Splitting Japanese sentences into bunsetsu, and finding the head of each."""
