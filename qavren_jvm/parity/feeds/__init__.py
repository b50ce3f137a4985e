"""Compares what a Java application fed its model with what Python feeds it."""
