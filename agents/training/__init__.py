"""Training from a recipe: MaskablePPO against a league, or TD(lambda) by self-play."""
