"""The generator `options`, which tries listed values of a setting."""
