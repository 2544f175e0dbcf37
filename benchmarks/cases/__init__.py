"""Each module is one group of cases."""
