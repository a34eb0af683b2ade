"""The spans of one trace as a tree, whatever order they came in and whichever are missing."""

from collections.abc import Iterable, Iterator

from tooltrial.online.spans import Role, Span


class Tree:
    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = sorted(spans, key=lambda span: (span.start, -span.end, span.span_id))
        ids = {span.span_id for span in self.spans}
        self.tops = [span for span in self.spans if span.parent_id not in ids]
        self._children: dict[str, list[Span]] = {}
        for span in self.spans:
            self._children.setdefault(span.parent_id, []).append(span)

    @property
    def is_whole(self) -> bool:
        """A span is sent when it ends, so the root comes last, and until then the others hang loose."""
        if len(self.tops) != 1:
            return False
        top = self.tops[0]
        return not top.parent_id or (top.is_entry and bool(self.outermost("agent", "chain", "model")))

    def outermost(self, *roles: Role, under: Span | None = None) -> list[Span]:
        """The spans of these roles that lie inside no other of them, nor inside a tool, in order of their start.

        So a request that two libraries have each recorded counts once, as does a call that its server has.
        """
        found = self._descend(self.tops if under is None else self._children.get(under.span_id, []), roles, under)
        return sorted(found, key=lambda span: (span.start, span.span_id))

    def _descend(self, start: list[Span], roles: tuple[Role, ...], under: Span | None) -> Iterator[Span]:
        pending = list(start)
        while pending:
            span = pending.pop()
            if span.role in roles:
                yield span
            elif span.role != "tool" or under is not None:
                pending += self._children.get(span.span_id, [])
