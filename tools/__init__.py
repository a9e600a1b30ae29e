"""Programs that make and check strictops. None of them ships in the package."""
