"""Holds all that only a chat model needs: prompts, requests, the reading of replies, and judges."""
