"""Load the YAML files and the Python code that users write."""
