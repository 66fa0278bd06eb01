"""Causal graphs, and the counterfactual rows that follow from them."""
