"""The figures that every study has."""
