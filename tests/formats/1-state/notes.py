NOTES = []


def clear() -> str:
    """Forget every note."""
    NOTES.clear()
    return "Cleared."


def add_note(text: str) -> str:
    """Keep a note."""
    NOTES.append(text)
    return "Kept."


def list_notes() -> list[str]:
    """Every note."""
    return NOTES
