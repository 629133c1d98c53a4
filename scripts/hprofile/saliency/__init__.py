"""Saliency maps, and their aggregation to objects.

A method is a function `explain(agent, data, settings)`. It gets a frozen agent, and yields the maps of
consecutive chunks of the dataset: arrays or tensors shaped like the observations, alone or by input.
A method that scores whole objects yields `effects.as_maps` of its scores. A sample that it cannot
explain is NaN throughout.
"""
