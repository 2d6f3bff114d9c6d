"""Which few real records cover the data?"""
