"""A specification of four clauses."""
