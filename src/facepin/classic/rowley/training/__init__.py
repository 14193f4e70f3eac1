"""Training Rowley, Baluja and Kanade's detector."""
