"""Which events a question is about, and the stored events that stand for them."""
