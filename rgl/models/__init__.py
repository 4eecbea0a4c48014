"""The networks that RGL trains, as plain PyTorch modules."""
