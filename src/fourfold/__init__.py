"""Fourfold: how good is this model, how sure am I, and where should the threshold be?"""

from fourfold.errors import InputError

__all__ = ["InputError"]
