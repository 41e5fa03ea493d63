"""One trainer for every network: windows, losses, the loop, and the model file at its end."""
