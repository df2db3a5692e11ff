"""The estimators, one to a file. Import them from `bagwise`."""
