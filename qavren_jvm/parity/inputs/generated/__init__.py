"""Inputs for a model that was given none."""
