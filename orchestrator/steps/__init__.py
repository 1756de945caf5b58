"""The kinds of step, and what each makes. Declaring one imports no torch."""
