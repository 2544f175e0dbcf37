"""Models that minimise the residual sum of squares: linear fits, splits and trees."""
