"""Numerical solvers: arrays in, a named result out. Internal."""
