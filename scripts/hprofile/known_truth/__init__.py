"""A benchmark of verdicts and saliency methods, on small tasks in which we know what an agent can use."""
