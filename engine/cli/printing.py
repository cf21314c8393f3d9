"""Text for the terminal."""

from engine.core.lab import Table


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def aligned(table: Table) -> str:
    def shown(cell: object) -> str:
        return f"{cell:.4g}" if isinstance(cell, float) else "-" if cell is None else printable(str(cell))

    rows = [list(map(shown, row)) for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
