"""From a spec to a results table: the plan, the store, Ray, scoring, MLflow and the commands."""
