"""Saliency along a training run, and along one episode."""
