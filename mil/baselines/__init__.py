"""The methods that the two papers quote. Import them from `mil`."""
