"""A benchmark of saliency methods, on small tasks in which we know what an agent can use."""
