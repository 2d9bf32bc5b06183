"""Draw the app's screen as a bitmap, cell by cell. It needs the font DejaVu Sans Mono."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.app import App

from tierscope_console.tui.themes import DARK

# At this size the font's box lines meet across cells.
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT = 15, 9, 18

Rgb = tuple[int, int, int]


def picture(app: App[None]) -> Image.Image:
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    image = Image.new("RGB", (app.size.width * CELL_WIDTH, app.size.height * CELL_HEIGHT))
    for y, segments in enumerate(Segment.split_lines(app.console.render(update))):
        x = 0
        for text, style, control in segments:
            for character in "" if control else text:
                if cell_len(character):
                    image.paste(_cell(character, *_look(style or Style())), (x * CELL_WIDTH, y * CELL_HEIGHT))
                    x += cell_len(character)
    return image


def captioned(screen: Image.Image, key: str, words: str) -> Image.Image:
    """Add a line below that says which key was pressed, and what to see."""
    image = Image.new("RGB", (screen.width, screen.height + 2 * CELL_HEIGHT), DARK.accent)
    image.paste(screen)
    middle = (screen.width // 2, screen.height + CELL_HEIGHT)
    text = f"[{key}]  {words}" if key else words
    ImageDraw.Draw(image).text(middle, text, DARK.background, _font("Bold"), anchor="mm")
    return image


def _look(style: Style) -> tuple[Rgb, Rgb, bool, bool, bool]:
    ink = (style.color or Color.default()).get_truecolor()
    paper = (style.bgcolor or Color.default()).get_truecolor(foreground=False)
    if style.reverse:
        ink, paper = paper, ink
    return ink, paper, bool(style.bold), bool(style.italic), bool(style.underline)


@cache
def _cell(character: str, ink: Rgb, paper: Rgb, bold: bool, italic: bool, underline: bool) -> Image.Image:
    image = Image.new("RGB", (CELL_WIDTH * cell_len(character), CELL_HEIGHT), paper)
    draw = ImageDraw.Draw(image)
    draw.text((0, 0), character, ink, _font("Bold" * bold + "Oblique" * italic))
    if underline:
        draw.line((0, CELL_HEIGHT - 2, image.width, CELL_HEIGHT - 2), ink)
    return image


@cache
def _font(variant: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"DejaVuSansMono{'-' * bool(variant)}{variant}.ttf", FONT_SIZE)
