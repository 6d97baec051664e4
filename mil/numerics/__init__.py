"""Arrays in, arrays out: the inner loops of the estimators. Private."""
