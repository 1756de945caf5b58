"""From a sentence to a training example: translation with language tags, and pre-training objectives."""
