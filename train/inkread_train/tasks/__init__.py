"""What differs between kinds of model in training: the examples and the loss."""
