"""Simple models that need no server: the baselines, and the controls, which are denied the call itself."""
