"""Hardware models: analyses of the loop nest that the replay runs. None of them changes a value."""
