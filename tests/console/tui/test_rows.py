import threading

from textual.app import App
from textual.content import Content

from tierscope import SourceError
from tierscope_console.tui.widgets.rows import PAGE, RowList


class Numbers(RowList):
    def draw(self, row, width):
        return [Content(str(row))]

    def identify(self, row):
        return row


class Host(App):
    def compose(self):
        self.rows = Numbers()
        yield self.rows

    def get_theme_variable_defaults(self):
        return {"quiet": "gray"}


def pages_of(rows, asked=None):
    def fetch(offset, limit):
        if asked is not None:
            asked.append(offset)
        return rows[offset : offset + limit], len(rows)

    return fetch


async def test_only_the_pages_in_view_are_read_and_a_reload_keeps_the_row():
    app, asked = Host(), []
    async with app.run_test() as pilot:
        app.rows.show_pages("all", pages_of(range(500_000), asked), empty="")
        await app.workers.wait_for_complete()
        await pilot.press("G", "k")
        await app.workers.wait_for_complete()
        assert (app.rows.current, asked) == (499_998, [0, 500_000 - PAGE])
        app.rows.show_pages("all", pages_of(range(-1, 500_000)), empty="")
        await app.workers.wait_for_complete()
        assert app.rows.current == 499_998


async def test_a_slow_answer_does_not_replace_the_one_asked_for_after_it():
    app, started, release = Host(), threading.Event(), threading.Event()

    def slow(offset, limit):
        started.set()
        release.wait(30)
        return ["old"], 1

    async with app.run_test() as pilot:
        app.rows.show_pages("old", slow, empty="")
        while not started.is_set():
            await pilot.pause(0)
        app.rows.show(["new"])
        release.set()
        await app.workers.wait_for_complete()
        assert app.rows.current == "new"


class Paragraphs(Numbers):
    WRAPS, MOST_WRAPPED = True, 10_000

    def draw(self, row, width):
        self.app.drawn.add(row)
        return [Content(f"{row}.{line}") for line in range(row % 4 + 1)]


async def test_wrapping_rows_are_measured_only_near_the_view_and_scroll_without_a_jump():
    app = Host()
    app.drawn = set()
    async with app.run_test(size=(30, 10)) as pilot:
        await app.rows.remove()
        await app.mount(rows := Paragraphs())
        rows.styles.height = 10
        await pilot.pause()
        rows.show(range(5000), 4999)
        await pilot.pause()
        lines = [f"{row}.{line}" for row in range(5000) for line in range(row % 4 + 1)]
        for up in range(60):
            shown = [rows.render_line(y).text.strip("▌ ") for y in range(10)]
            assert shown == lines[-10 - up :][:10]
            rows.scroll_relative(y=-1, animate=False)
        assert len(app.drawn) < 60


async def test_an_error_stands_in_place_of_the_rows():
    def locked(offset, limit):
        raise SourceError("[/x.db] is locked")

    app = Host()
    async with app.run_test():
        app.rows.show_pages("all", locked, empty="")
        await app.workers.wait_for_complete()
        assert app.rows.notice.plain == "[/x.db] is locked"
