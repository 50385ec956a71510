"""`confidant setup`: asks for the settings, and writes `.env`."""
