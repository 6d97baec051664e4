"""Instance-selection methods. Import them from `mil`."""
