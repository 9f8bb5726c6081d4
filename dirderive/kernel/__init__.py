"""Rules, steps and chains: the record of a derivation."""
