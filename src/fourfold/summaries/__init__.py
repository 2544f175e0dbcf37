"""Small mergeable digests of rows. They do all the work on rows; formulas read only them."""
