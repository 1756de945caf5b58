"""The Transformer, its optimisers, its training loop and beam search. Needs neither Ray nor MLflow."""
