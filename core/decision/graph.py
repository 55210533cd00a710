"""Which things are linked, directly or through others."""

from collections.abc import Iterable


def components(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `count` things, the lowest-numbered thing to which it is linked."""
    parents = list(range(count))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for link in links:
        low, high = sorted(map(root, link))
        parents[high] = low
    return [root(node) for node in range(count)]
