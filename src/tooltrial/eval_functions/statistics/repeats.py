"""What repeats of one task say about luck and about reliability."""

from math import comb


def pass_at_k(right: int, repeats: int, k: int) -> float:
    """The chance that at least one of k tries is right (Chen et al. 2021, arXiv:2107.03374)."""
    return 1 - comb(repeats - right, k) / comb(repeats, k)


def pass_hat_k(right: int, repeats: int, k: int) -> float:
    """The chance that all of k tries are right (Yao et al. 2024, arXiv:2406.12045)."""
    return comb(right, k) / comb(repeats, k)
