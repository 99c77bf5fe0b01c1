"""Example models, features and rules. They use only the public API; copy and change them."""
