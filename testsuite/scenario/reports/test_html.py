"""The HTML report in headless Chromium, used with a mouse and keys, against analyze's reports."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import pytest

from harness import SOURCE, TIMEOUT_S, analyze, collect, folded, functions, need, report

pytest.importorskip("selenium")
from selenium import webdriver  # noqa: E402
from selenium.webdriver import ActionChains, Keys  # noqa: E402
from selenium.webdriver.support.ui import Select, WebDriverWait  # noqa: E402

HOSTILE = "</script><img/src=x>]]>&\ufffe"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, state=""):
        self.driver.get("about:blank")
        self.driver.get(f"{Path(path).resolve().as_uri()}#{state}")
        self.wait_for("#view > *, #failure:not([hidden]), .frame")
        return self

    def wait_for(self, selector):
        WebDriverWait(self.driver, TIMEOUT_S, 0.02).until(lambda _: self.all(selector))
        return self.all(selector)[0]

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def frame(self, name):
        return self.wait_for(f".frame[aria-label='{name}']")

    def show(self, title):
        self.driver.find_element("link text", title).click()
        WebDriverWait(self.driver, TIMEOUT_S, 0.02).until(lambda _: title == self.script(
            "return document.querySelector('[aria-current]').textContent"))

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def rows(self, within="#view"):
        """Returns each row's cells: the exact number for a cost, and the text for any other."""
        return self.script("""return [...document.querySelectorAll(arguments[0])].map((row) =>
            [...row.cells].map((cell) => cell.dataset.value ? Number(cell.dataset.value)
                                                            : cell.textContent))""",
                           f"{within} tbody tr")

    def state(self, key):
        return parse_qs(urlparse(self.driver.current_url).fragment).get(key, [None])[0]

    def total(self):
        return int(self.wait_for("#total").get_attribute("data-value"))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "window-size=1280,1000",
                 f"user-data-dir={tmp_path_factory.mktemp('chromium')}",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as started:
        yield started


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    """Two builds; in the second the worker spends longer in `leaf`."""
    folder = tmp_path_factory.mktemp("html")
    for name, flags, ms in (("a.er", (), 60), ("b.er", ("-O3",), 400)):
        collect("-p", "hi", "-o", folder / name, build("export_shapes.c", "-pthread", *flags), ms,
                "</script><img src=x>")
    analyze(folder / "a.er", "-arguments", "on", "-export", "html", folder / "a.html")
    return folder


@pytest.fixture
def experiment(recordings):
    return recordings / "a.er"


@pytest.fixture
def page(driver, recordings):
    yield Page(driver).open(recordings / "a.html")
    assert not driver.get_log("browser")


def ns(seconds):
    return round(seconds * 1e9)


def plain(name):
    return re.sub(r" \[<.*>\]$", "", name)


def assert_functions_match(page, experiment, *settings, metric="totalcpu", convert=ns):
    page.show("Functions")
    total, *rows = report(experiment, *settings, "-functions")["rows"]
    assert page.total() == convert(total[f"e.{metric}"])
    assert sorted((plain(row[2]), row[0], row[1]) for row in page.rows()) == sorted(
        (row["name"], convert(row[f"e.{metric}"]), convert(row[f"i.{metric}"]))
        for row in rows if row[f"i.{metric}"])


def test_functions_are_exact_in_each_metric_and_sort(page, experiment):
    assert_functions_match(page, experiment)
    Select(page.wait_for("#metric")).select_by_value("samples")
    assert_functions_match(page, experiment, metric="samples", convert=int)
    for reverse in (True, False):
        page.all("th button")[1].click()
        inclusive = [row[1] for row in page.rows()]
        assert inclusive == sorted(inclusive, reverse=reverse)


def test_a_drag_filters_as_time_select_does_and_survives_a_reload(page, experiment):
    whole, track = page.total(), page.all(".track")[0]
    width = track.size["width"]
    (ActionChains(page.driver).move_to_element_with_offset(track, -width * 0.45, 0)
     .click_and_hold().move_by_offset(width * 0.85, 0).release().perform())
    chosen = f"{page.state('from')}-{page.state('to')}"
    assert 0 < float(page.state("from")) < float(page.state("to"))
    page.driver.refresh()
    page.wait_for("#view > *")
    assert_functions_match(page, experiment, "-time_select", chosen)
    page.wait_for("#clear").click()
    assert page.total() == whole


def test_a_click_on_a_thread_filters(page, experiment):
    page.all(".lane button")[1].click()
    assert_functions_match(page, experiment, "-thread_select", "2")


def test_the_flame_graph_zooms_searches_and_inverts(page, experiment):
    rows, width = functions(experiment), page.frame("<Total>").size["width"]

    def assert_share(name, key):
        assert page.frame(name).size["width"] == pytest.approx(
            width * rows[name][key] / rows["<Total>"][key], abs=3)

    assert_share("worker", "i.totalcpu")
    page.frame("worker").click()
    assert page.frame("worker").size["width"] == width and not page.all("[aria-label=ping]")
    page.driver.back()
    page.frame("ping")
    page.press("/", "^p.ng$")
    assert {frame.get_attribute("aria-label") for frame in page.all(".match")} == {"ping", "pong"}
    share = 100 * rows["ping"]["i.totalcpu"] / rows["<Total>"]["i.totalcpu"]
    assert f"({share:.2f}%)" in page.wait_for("#view .hint").text
    page.wait_for("#invert").click()
    assert_share("inlined", "e.totalcpu")


def test_keys_alone_zoom_and_change_views(page):
    for _ in range(40):
        if page.driver.switch_to.active_element.get_attribute("aria-label") == "<Total>":
            break
        page.press(Keys.TAB)
    page.press(Keys.DOWN, Keys.RIGHT, Keys.DOWN, Keys.ENTER)
    assert len(page.all(".above")) == 2
    page.press(Keys.UP, Keys.ENTER)
    assert len(page.all(".above")) == 1
    page.press(Keys.ESCAPE, "2")
    page.wait_for("table")
    assert (page.state("zoom"), page.state("view")) == (None, "functions")


@pytest.mark.parametrize("name", ["pong", "leaf"])
def test_callers_and_callees_match(page, experiment, name):
    page.show("Functions")
    page.driver.find_element("link text", name).click()
    page.wait_for("#callers")
    panel, = (row for row in report(experiment, "-callers-callees")["rows"] if row["name"] == name)
    for side in ("callers", "callees"):
        assert {plain(row[1]): row[0] for row in page.rows(f"#{side}")} == {
            row["name"]: ns(row["a.totalcpu"]) for row in panel[side] if row["a.totalcpu"]}


def test_a_line_leads_to_its_source(page, experiment):
    row, = (row for row in report(experiment, "-lines")["rows"]
            if (row.get("function"), row.get("line")) == ("inlined", 10))
    expected = [ns(row["e.totalcpu"]), ns(row["i.totalcpu"])]
    page.show("Lines")
    assert [*expected, "inlined", "export_shapes.c:10"] in page.rows()
    page.driver.find_element("link text", "export_shapes.c:10").click()
    assert page.wait_for(".chosen").get_attribute("data-line") == "10"
    assert [*expected, "10", "        BURN(ms); // The inlined line."] in page.rows()


def test_names_and_source_stay_text(page):
    assert "</script><img src=x>" in page.driver.title
    assert page.all(".lane button")[1].text.startswith(r"<img src=x>\xff")
    ActionChains(page.driver).move_to_element(page.frame(HOSTILE)).perform()
    assert HOSTILE in page.wait_for(".detail").get_attribute("textContent")
    for title, text in (("Functions", HOSTILE), ("Lines", HOSTILE),
                        ("Source", "<img src=x onerror="), ("Summary", "</script><img src=x>")):
        page.show(title)
        assert text in page.wait_for("#view").get_attribute("textContent")
        assert not page.all("img")


def test_notes_are_shown_and_a_wrong_url_is_harmless(page, experiment):
    analyze(experiment, "-focus", "worker", "-export", "html", "part.html")
    page.open("part.html", "view=source&function=999999&site=-1&metric=x&search=(&zoom=a&input=7")
    assert "stacks with worker" in page.wait_for("#notes").text
    assert page.total() == sum(weight for _, weight in folded(experiment, "-focus", "worker"))


def test_a_damaged_report_says_so(page, recordings):
    text = (recordings / "a.html").read_text()
    Path("damaged.html").write_text(re.sub(r'(type="text/plain">.{200}).{40}', r"\1", text))
    assert "damaged" in page.open("damaged.html").wait_for("#failure").text


def test_the_theme_switches(page):
    def ground():
        return page.wait_for("body").value_of_css_property("background-color")

    before = ground()
    page.wait_for("#theme").click()
    assert ground() != before


def test_the_browser_knows_every_style(page):
    for path in SOURCE.glob("analyzer/export/**/*.css"):
        declarations = re.findall(r"(?<=[{;])\s*([\w-]+): ([^;{}]+?)(?: !important)?;",
                                  path.read_text())
        assert declarations and not page.script(
            "return arguments[0].filter((pair) => !CSS.supports(...pair))", declarations)


def test_two_experiments_have_a_differential_flame_graph(page, recordings):
    before, after = recordings / "a.er", recordings / "b.er"
    analyze(before, after, "-export", "html", "both.html")
    page.open("both.html")
    assert "more" in page.frame("worker").get_attribute("class").split()
    assert "same" in page.frame("main").get_attribute("class").split()
    assert page.rows()[0][3:] == ["significant", "inlined"]
    for number, path in enumerate((before, after)):
        Select(page.wait_for("#input")).select_by_index(number)
        assert page.total() == ns(functions(path)["<Total>"]["e.totalcpu"])


def test_under_compare_the_page_shows_no_sum(page, recordings):
    before, after = recordings / "a.er", recordings / "b.er"
    with open("twice.erg", "w") as group:
        group.write(f"#analyzer experiment group\n{after}\n{after}\n")
    analyze(before, "twice.erg", before, "-compare", "on", "-export", "html", "three.html")
    page.open("three.html")
    assert len(Select(page.wait_for("#input")).options) == 3
    assert page.total() == ns(functions(after)["<Total>"]["e.totalcpu"])


def test_the_page_judges_no_change_of_a_failed_run(page, recordings):
    collect("-o", "failed.er", "false", status=1)
    analyze(recordings / "a.er", "failed.er", "-export", "html", "failed.html")
    page.open("failed.html")
    assert {row[3] for row in page.rows()} == {"not judged"}
    assert "failed.er exited with status 1" in page.wait_for("#notes").text


def test_the_svg_zooms(page, experiment):
    analyze(experiment, "-export", "svg", "flame.svg")
    page.open("flame.svg")
    frame = page.driver.find_element("xpath", "//*[starts-with(text(), 'worker (')]/..")
    frame.find_element("css selector", "rect").click()
    assert frame.get_dom_attribute("width") == "100%" and page.all(".outside")
