"""The bundled database: the sales of an imaginary car maker."""
