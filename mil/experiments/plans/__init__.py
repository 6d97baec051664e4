"""The experiments are now declared in their notebooks."""
