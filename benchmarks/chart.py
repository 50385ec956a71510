"""A bar chart as SVG."""

from collections.abc import Mapping
from html import escape

WIDTH, LABELS, BARS, ROW = 640, 230, 320, 30


def bars(title: str, values: Mapping[str, float], unit: str) -> str:
    height = ROW * (len(values) + 1) + 20
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, value) in enumerate(values.items(), 1):
        top, length = ROW * row + 10, round(BARS * value / max(values.values()))
        lines += [
            f'<text x="{LABELS - 8}" y="{top + 15}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="20" fill="#3b6ea5"/>',
            f'<text x="{LABELS + length + 6}" y="{top + 15}">{value:.1f} {escape(unit)}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
