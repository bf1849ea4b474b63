"""The picture of speed beside peers, from the table of docs/performance.md. generate.py writes it."""

import re

ROW = re.compile(r"^\| (\w+) \| (explicit|implicit) \| (\d+) \| \*\*([\d.]+)\*\* \| ([\d.]+) \(", re.M)
WIDTH, LEFT, TOP, STEP = 760, 190, 56, 44
LONGEST_BAR = 420
OURS, THEIRS = "#1f6feb", "#a8b1bb"


def bar(top: int, length: float, colour: str, label: str) -> str:
    return (
        f'<rect x="{LEFT}" y="{top}" width="{length:.1f}" height="15" fill="{colour}"/>'
        f'<text x="{LEFT + length + 6:.1f}" y="{top + 12}">{label}</text>'
    )


def picture(performance: str) -> str:
    rows = ROW.findall(performance)
    scale = LONGEST_BAR / max(float(row[-1]) for row in rows)
    height = TOP + STEP * len(rows)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Milliseconds for one iteration on one GPU; shorter is faster</text>',
        '<text x="12" y="40">The matrices are synthetic, and the peers were timed apart.</text>',
    ]
    for place, (shape, feedback, factors, ours, theirs) in enumerate(rows):
        top = TOP + STEP * place
        peer = "cumf_als" if feedback == "explicit" else "implicit"
        lines += [
            f'<text x="12" y="{top + 12}">{shape}</text>',
            f'<text x="12" y="{top + 29}">{feedback}, {factors} factors</text>',
            bar(top, scale * float(ours), OURS, f"{ours} halfstep"),
            bar(top + 17, scale * float(theirs), THEIRS, f"{theirs} {peer}"),
        ]
    return "\n".join([*lines, "</svg>\n"])
