"""Array-likes in; checked arrays and class codes out."""
