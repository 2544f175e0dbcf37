"""The things that users ask for: evaluate, compare, tune a threshold, accumulate."""
