"""The analyses that reproduce one figure or section of the trajectory paper."""
