"""The systems of Rowley, Baluja and Kanade, and of Debevec, at inference."""
