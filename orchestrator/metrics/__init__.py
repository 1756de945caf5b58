"""What is measured of a translation: its scores and its language."""
