"""Arguments and printing, one module for each command."""
