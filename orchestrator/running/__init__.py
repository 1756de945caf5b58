"""Does a plan's missing steps on Ray."""
