"""Custom Pong (Appendix H): the same picture under three reward structures."""
