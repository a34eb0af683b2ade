"""The verdict on the state that a trial left behind."""
