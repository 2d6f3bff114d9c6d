"""Runs of departures from the usual, each as one thing to be told of."""
