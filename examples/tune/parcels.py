"""A parcel service whose tools' names say nothing, so the model has only their descriptions to go by."""


def alpha(parcel: int) -> int:
    """The weight of a parcel, in grams."""
    return 200 + parcel * 37 % 190


def bravo(parcel: int) -> int:
    """The price of shipping a parcel, in cents."""
    return 400 + parcel * 53 % 190


def charlie(parcel: int) -> int:
    """The distance that a parcel travels, in kilometres."""
    return 600 + parcel * 71 % 190


def delta(parcel: int) -> int:
    """The number of the shelf where a parcel is stored."""
    return 800 + parcel * 89 % 190


def echo(parcel: int) -> int:
    """The days that a parcel takes to arrive."""
    return 2 + parcel % 7
