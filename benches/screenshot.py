"""Makes the READMEs' pictures from real runs of `paicli demo`, on dark and on light.

Needs tmux, Chromium, ImageMagick, and the fonts DejaVu Sans Mono and Noto Sans CJK.
"""

import html
import re
import shutil
import subprocess
import sys
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import binary, scratch

COLUMNS, ROWS = 76, 38
DOCS = Path(__file__).parent.parent / "docs"
STYLE = """
body { margin: 8px; display: flex; height: max-content; gap: 14px; font: 14px/18px 'DejaVu Sans Mono', 'Noto Sans CJK SC'; }
section { padding: 10px 14px; border-radius: 10px; border: 1px solid #8885; }
div { display: flex; height: 18px; }
span { flex: none; width: 8.5px; white-space: pre; text-align: center; }
.wide { width: 17px; font-size: 15px; }
"""
ATTRIBUTES = {1: "font-weight:bold", 3: "font-style:italic", 4: "text-decoration:underline"}


@dataclass
class Theme:
    colorfgbg: str
    background: str
    foreground: str
    dim: str
    colours: list[str]  # red, green, yellow, blue, magenta, cyan


DARK = Theme(
    "15;0", "#1b1d23", "#dcdfe4", "#8a909c", ["#ef7078", "#8fcf7a", "#e5c07b", "#61afef", "#c678dd", "#56c2cf"]
)
LIGHT = Theme(
    "0;15", "#ffffff", "#24292f", "#757d87", ["#cf222e", "#1a7f37", "#9a6700", "#0969da", "#8250df", "#1b7c83"]
)


@dataclass
class Demo:
    tmux: list[str]

    def run(self, *arguments: str) -> str:
        return subprocess.run([*self.tmux, *arguments], check=True, capture_output=True, text=True).stdout

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 30
        while text not in (screen := self.run("capture-pane", "-p")):
            if time.monotonic() > deadline:
                sys.exit(f"Gave up waiting for {text!r} in:\n{screen}")
            time.sleep(0.05)
        time.sleep(0.5)  # an approval takes no key at first

    def press_at(self, text: str, key: str) -> None:
        self.wait_for(text)
        self.run("send-keys", key)

    def capture(self, theme: Theme) -> str:
        return window(self.run("capture-pane", "-p", "-e", "-N"), theme)


@contextmanager
def demo(theme: Theme, language: str) -> Iterator[Demo]:
    with scratch() as home:
        env = home.env() | {"COLORTERM": "truecolor", "COLORFGBG": theme.colorfgbg, "LANG": language}
        tmux = ["tmux", "-u", "-S", str(home.root / "tmux")]
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        start = ["-f", "/dev/null", "new-session", "-d", *size, "env", f"LANG={language}", binary(), "demo"]
        subprocess.run([*tmux, *start], env=env | {"LANG": "C.UTF-8"}, check=True)
        try:
            yield Demo(tmux)
            # The demo has to be gone before its folder can be removed.
            while subprocess.run([*tmux, "send-keys", "C-c"], check=False, capture_output=True).returncode == 0:
                time.sleep(0.1)
        finally:
            subprocess.run([*tmux, "kill-server"], check=False, capture_output=True)


def indexed_colour(index: int) -> str:
    levels = [0, 95, 135, 175, 215, 255]
    return "rgb({},{},{})".format(*(levels[(index - 16) // step % 6] for step in (36, 6, 1)))


def restyle(style: dict[int, str], codes: list[int], theme: Theme) -> None:
    """Applies one SGR sequence. Each CSS declaration is kept under the code that sets it."""
    while codes:
        code = codes.pop(0)
        if code == 0:
            style.clear()
        elif code == 2:
            style[code] = f"color:{theme.dim}"
        elif code in ATTRIBUTES:
            style[code] = ATTRIBUTES[code]
        elif 31 <= code <= 36:
            style[38] = f"color:{theme.colours[code - 31]}"
        elif code in (39, 49):
            style.pop(code - 1, None)
        elif code in (38, 48):
            values = [codes.pop(0) for _ in range(3 if codes.pop(0) == 2 else 1)]
            colour = "rgb({},{},{})".format(*values) if len(values) == 3 else indexed_colour(values[0])
            style[code] = f"{'color' if code == 38 else 'background'}:{colour}"


def window(capture: str, theme: Theme) -> str:
    style: dict[int, str] = {}
    rows = []
    for line in capture.rstrip("\n").splitlines():
        cells = []
        for codes, character in re.findall(r"\x1b\[([0-9;]*)m|(.)", line):
            if not character:
                restyle(style, [int(code or 0) for code in codes.split(";")], theme)
                continue
            kind = "wide" if unicodedata.east_asian_width(character) in "WF" else ""
            cells.append(f'<span class="{kind}" style="{";".join(style.values())}">{html.escape(character)}</span>')
        # tmux leaves out the end of a row that was only erased in its colour.
        fill = f'<span style="flex:1;{style.get(48, "")}"></span>' if cells else ""
        rows.append(f"<div>{''.join(cells)}{fill}</div>")
    look = f"background:{theme.background};color:{theme.foreground};width:{COLUMNS * 8.5}px"
    return f'<section style="{look}">{"".join(rows)}</section>'


def render(windows: list[str], picture: Path) -> None:
    with scratch() as home:
        page, shot = home.root / "page.html", home.root / "shot.png"
        page.write_text(
            f'<!doctype html><meta charset="utf-8"><style>{STYLE}</style>{"".join(windows)}', encoding="utf-8"
        )
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        view = ["--window-size=1500,1000", "--force-device-scale-factor=2", "--default-background-color=00000000"]
        chromium = ["chromium", *flags, *view, f"--screenshot={shot}", page.as_uri()]
        subprocess.run(chromium, env=home.env(), check=True, capture_output=True)
        trim = [shutil.which("magick") or "convert", str(shot), "-trim", "+repage", "-strip", str(picture)]
        subprocess.run(trim, check=True)


def main() -> None:
    with demo(DARK, "C.UTF-8") as run:
        run.press_at("discount is wrong", "Enter")
        run.press_at("Allow this change?", "y")
        run.press_at("Allow this command?", "y")
        run.wait_for("Type a task")
        finished = run.capture(DARK)
    with demo(LIGHT, "zh_CN.UTF-8") as run:
        run.press_at("折扣算错了", "Enter")
        run.wait_for("允许这处修改吗")
        asking = run.capture(LIGHT)
    with demo(DARK, "zh_CN.UTF-8") as run:
        run.press_at("折扣算错了", "Enter")
        run.press_at("允许这处修改吗", "y")
        run.press_at("允许执行这条命令吗", "y")
        run.wait_for("输入任务")
        finished_in_chinese = run.capture(DARK)
    render([finished, asking], DOCS / "screenshot.png")
    render([finished_in_chinese, asking], DOCS / "zh-CN/screenshot.png")


if __name__ == "__main__":
    main()
