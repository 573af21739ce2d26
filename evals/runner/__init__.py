"""Plans a run, gets the model's answers and saves them."""
