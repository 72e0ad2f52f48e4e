"""Other people's planners in Sidestep's crowds."""
