"""The detector contract, and one module or folder for each method."""
