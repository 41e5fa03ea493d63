"""Sentinel-1 GRD products, read in place."""
