"""A bar chart of rates, as SVG that reads on a light page and a dark one."""

from collections.abc import Mapping

from .figures import Figure

_WIDTH, _LABELS, _LONGEST, _ROW, _TOP = 700, 140, 470, 28, 36
_INK, _BAR, _OTHER_BAR = "#7d8590", "#3b82f6", "#9ca3af"


def _row(number: int, name: str, rate: Figure, scale: float) -> str:
    middle = _TOP + _ROW * number + _ROW // 2
    low, high = (_LABELS + scale * value for value in rate.spread)
    colour = _OTHER_BAR if name == "baseline" else _BAR
    return (
        f'<text x="{_LABELS - 10}" y="{middle + 4}" text-anchor="end">{name}</text>'
        f'<rect x="{_LABELS}" y="{middle - 9}" width="{scale * rate.value:.0f}" height="18"'
        f' rx="2" fill="{colour}"/>'
        f'<path d="M{low:.0f} {middle}H{high:.0f}" stroke="{_INK}" stroke-width="2"/>'
        f'<text x="{high + 8:.0f}" y="{middle + 4}">{rate.value:,.0f}</text>'
    )


def draw(rates: Mapping[str, Figure]) -> str:
    scale = _LONGEST / max(1, *(rate.spread[1] for rate in rates.values()))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}"'
        f' height="{_TOP + _ROW * len(rates) + 8}" font-family="sans-serif" font-size="13"'
        f' fill="{_INK}">',
        f'<text x="{_LABELS}" y="20">Deliveries a second: the median, and a line from the slowest'
        " round to the fastest</text>",
        *(_row(number, *each, scale) for number, each in enumerate(rates.items())),
        "</svg>\n",
    ]
    return "\n".join(lines)
