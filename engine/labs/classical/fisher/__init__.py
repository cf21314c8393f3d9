"""Why the Cramér-Rao bound is 1/(n·I): Fisher's information about a location, and a shrunken estimator."""
