"""How the native code is built. setup.py uses this too, so nothing here imports the package."""
