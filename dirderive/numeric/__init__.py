"""The values of terms: exact where possible, and otherwise in rigorous intervals."""
