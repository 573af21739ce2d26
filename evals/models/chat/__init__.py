"""A model behind an OpenAI-compatible endpoint, and the judge of its replies."""
