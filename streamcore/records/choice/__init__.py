"""What an expert would have typed, when no features are named."""
