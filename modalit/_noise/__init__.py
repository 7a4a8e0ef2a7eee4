"""From out-of-fold scores to flip rates and suspects."""
