"""Ablation studies: variants of a network, trained at equal steps and compared."""
