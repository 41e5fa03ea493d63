"""What is known of the sea besides the pixels: land, ghosts, hull size, fixed structures and AIS."""
