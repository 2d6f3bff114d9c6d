"""Adapters for scikit-learn, river and Spark. Each module needs only its own library."""
