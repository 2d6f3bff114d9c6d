"""Records to points: the choice of fields, features, filters, times and the causes of rejection."""
