"""The page that shows a release."""
