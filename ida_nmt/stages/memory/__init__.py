"""Progressive memory banks for classification and dialogue: the recipe, one stage of training, and prediction."""
