"""Other fuzzy engines beside Sidestep, on the same systems and inputs."""
