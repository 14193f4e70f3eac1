"""Fine-tuning the shipped models on a user's labels."""
