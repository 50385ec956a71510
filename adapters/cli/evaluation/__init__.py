"""`confidant eval`: scores the learning model on bundled cases."""
