"""Other makers' coding agents, run headless, with our proxy between them and the arm's tools."""
