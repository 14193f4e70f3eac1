"""Small CNNs that regress keypoints: inference, training and study."""
