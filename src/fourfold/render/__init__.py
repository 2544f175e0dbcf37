"""Part of Fourfold."""
