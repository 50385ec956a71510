"""`confidant eval`: scores the learning model and the reply model on bundled sets."""
