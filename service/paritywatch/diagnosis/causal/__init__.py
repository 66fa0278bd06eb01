"""This package reads causal graphs, and computes the counterfactual rows that follow from them."""
