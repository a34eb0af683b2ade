"""What also runs in the user's interpreter (`--python`): it needs Python 3.10, and no package."""

META_KEY = "tooltrial/signals"
