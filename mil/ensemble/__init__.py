"""`MILEnsemble` and the members that only it uses. Import it from `mil`."""
