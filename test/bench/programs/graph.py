"""Dijkstra over objects, dicts and a heap, then string and JSON work."""

import heapq
import json
from collections.abc import Iterator


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.edges: list[tuple[int, int]] = []


def lcg(x: int = 1) -> Iterator[int]:
    while True:
        x = x * 48271 % 2147483647
        yield x


def distances(nodes: list[Node], start: int) -> dict[int, int]:
    dist, heap = {start: 0}, [(0, start)]
    while heap:
        d, u = heapq.heappop(heap)
        if d == dist[u]:
            for v, w in nodes[u].edges:
                if d + w < dist.get(v, 1 << 60):
                    dist[v] = d + w
                    heapq.heappush(heap, (d + w, v))
    return dist


r, N = lcg(), 5000
nodes = [Node("n%d" % i) for i in range(N)]
for n in nodes:
    n.edges = [(next(r) % N, next(r) % 100 + 1) for _ in range(8)]
total = 0
for start in range(100):
    dist = distances(nodes, start)
    total += sum(json.loads(json.dumps({nodes[k].name: v for k, v in dist.items()})).values())
print(total)
