"""One SVG chart: flowjit's speed as a multiple of each job's fastest peer's, on a log scale."""

import math
from html import escape

from report import Comparison, number
from targets import JOBS, PEERS

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 460, 840, 60, 22
FASTER, SLOWER, INK, GRID = "#1f77b4", "#d9730d", "#24292f", "#d0d7de"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def svg(compared: list[Comparison]) -> str:
    powers = [math.log2(each.ratio) for each in compared]
    least, most = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + ROW * len(compared)

    def x_of(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - least) / (most - least)

    shapes = [
        text(16, 26, "flowjit's speed as a multiple of the fastest peer's", 'font-weight="bold"')
    ]
    for tick in range(least, most + 1):
        colour = GRID if tick else INK
        shapes.append(f'<path d="M{x_of(tick):.0f} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(x_of(tick), TOP - 10, f"{2**tick:g}x", 'text-anchor="middle"'))
    for index, (each, power) in enumerate(zip(compared, powers, strict=True)):
        y = TOP + ROW * index + ROW // 2
        shapes.append(text(16, y + 4, JOBS[each.job].replace("`", "")))
        shapes.append(text(LEFT - 10, y + 4, PEERS[each.peer], 'text-anchor="end"'))
        stroke = f'stroke="{FASTER if power >= 0 else SLOWER}" stroke-width="14"'
        shapes.append(f'<path d="M{x_of(0):.0f} {y}H{x_of(power):.0f}" {stroke}/>')
        shapes.append(text(x_of(max(power, 0)) + 6, y + 4, f"{number(each.ratio)}x"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 16}" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
