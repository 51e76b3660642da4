"""Neural networks with shared layers and one head for each arm.

Only `distances`, `objective` and `steps` import JAX, and only training imports them. A trained
network predicts in NumPy.
"""
