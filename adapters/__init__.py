"""The bundled adapters, one module a framework."""
