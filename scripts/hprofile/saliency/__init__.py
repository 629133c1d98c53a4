"""Saliency maps, and their aggregation to objects.

A method is a function `explain(agent, data, settings)`. It gets a frozen agent, and yields the maps of
consecutive chunks of the dataset: tensors shaped like the observations, or dicts of them. A sample that it
cannot explain is NaN throughout.
"""
