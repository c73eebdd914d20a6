"""How the suite talks to a framework.

Nothing is imported here, so that `catalogue` and `adapter` load without NumPy.
"""
