"""Drives the report in headless Chromium."""
import base64
import csv
import json
import os
import pathlib
import re
import subprocess
import tempfile
import unittest
from xml.etree import ElementTree

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from support import ROOT, need, rows, streamgrid

PACKAGES = "chromium chromium-driver poppler-utils"
REFERENCE = ROOT / "reports" / "reference"
LAPTOP, PHONE = (1366, 768), (360, 740)
# Whatever reaches past the window, scrolls sideways, or is text outside its chart.
CUT_OFF = """
const outside = (box, frame) => box.width > 0 && (box.left < frame.left - 1 || box.right > frame.right + 1);
const page = { left: 0, right: arguments[0] };
const isShown = (it) => it.checkVisibility();
const isCut = (it) => outside(it.getBoundingClientRect(), page) || (it.matches(".scroller") && it.scrollWidth > it.clientWidth + 1);
const isClipped = (text) => outside(text.getBoundingClientRect(), text.closest("svg").getBoundingClientRect());
const cut = [...document.querySelectorAll("p, li, td, th, svg, .scroller, dialog")].filter(isShown).filter((it) => !it.closest(".plan")).filter(isCut);
return cut.concat([...document.querySelectorAll(".chart text")].filter(isShown).filter(isClipped)).map((it) => it.outerHTML.slice(0, 150)).slice(0, 5);
"""
HOSTILE = "<img src=x onerror=\"document.title='owned'\"></script>"
SAVED = """
const links = [...document.querySelectorAll(arguments[0])];
Promise.all(links.map(async (link) => [link.download, await (await fetch(link.href)).text()])).then(arguments[1]);
"""
# The names in each chart's legend, and the samples there that look like nothing in the chart.
LEGENDS = """
const look = (path) => [...["stroke", "fill", "stroke-dasharray"].map((it) => path.getAttribute(it)), /m.*?z/.exec(path.getAttribute("d"))].join();
return [...document.querySelectorAll(arguments[0])].filter((chart) => chart.querySelector(".legend")).map((chart) => {
  const drawn = [...chart.querySelectorAll("path:not(.legend path)")].map(look);
  // A grey sample stands for that kind of line in any colour.
  const isDrawn = (sample) => drawn.some((it) => it === sample || (sample.startsWith("#858585") && it.slice(7) === sample.slice(7)));
  const strays = [...chart.querySelectorAll(".legend path")].map(look).filter((it) => !isDrawn(it));
  return [chart.querySelector("title").textContent, [...chart.querySelectorAll(".legend text")].map((it) => it.textContent), strays];
});
"""
# In pixels on the screen.
SMALLEST_TEXT = """
const texts = [...document.querySelectorAll("dialog .view:not([hidden]) text")];
return Math.min(...texts.map((it) => parseFloat(getComputedStyle(it).fontSize) * it.getScreenCTM().a));
"""
HEURISTICS = ["local-search", "single-move", "paper", "distributed", "bottom-up", "top-down", "spring"]
SUITE = f"""
threads = 1
memory_limit = "3GiB"
[[runs]]
problem = "placement"
files = ["proved.json"]
solvers = {["auto", *HEURISTICS]}
parameters.local-search.rounds = [1, 2, 3]
[[runs]]
problem = "placement"
files = ["unproved.json"]
solvers = ["local-search", "top-down"]
"""


def made_up_row(number: int) -> dict:
    instance, solver = divmod(number, 4)
    cost = 1000.0 + instance + 10 * solver
    return {
        "instance": HOSTILE if instance == 24_999 else f"case-{instance}",
        "problem": "join",
        "solver": ["auto", "first", "second", "third"][solver],
        "guarantee": "heuristic" if solver else "exact",
        "status": "feasible" if solver else "optimal",
        "cost": cost,
        "bound": None if solver else cost,
        "gap": None if solver else 0,
        "seconds": (1 + number * 7919 % 1000) / 1000,
        "time_limit": 2,
        "ended": "finished",
    }


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = need(["chromium", "chromium-browser", "google-chrome"], PACKAGES)
        flags = ["--headless=new", "--window-size=1280,900", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]
        # Chromium does not start as root with its sandbox.
        for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        cls.browser = webdriver.Chrome(options, webdriver.ChromeService(need(["chromedriver"], PACKAGES)))
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])

    def setUp(self) -> None:
        self.resize(LAPTOP)

    def resize(self, size: tuple[int, int]) -> None:
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, folder: pathlib.Path = REFERENCE, address: str = "") -> None:
        self.browser.get("about:blank")
        self.browser.get((folder / "index.html").as_uri() + address)

    def find(self, selector: str):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def open_instances(self, folder: pathlib.Path = REFERENCE):
        self.open(folder, "#instances")
        return self.find("#table-instances")

    def eventually(self, has_come) -> None:
        WebDriverWait(self.browser, 60, poll_frequency=0.05).until(lambda _: has_come())

    def report_on(self, lines: list[dict]) -> pathlib.Path:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        folder = pathlib.Path(scratch.name)
        (folder / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in lines))
        streamgrid("report", folder)
        return folder

    @classmethod
    def benchmarked(cls) -> pathlib.Path:
        """A folder in which SUITE has run."""
        if not hasattr(cls, "results"):
            scratch = tempfile.TemporaryDirectory()
            cls.addClassCleanup(scratch.cleanup)
            folder = pathlib.Path(scratch.name)
            for seed, name in enumerate(["proved.json", "unproved.json"], start=1):
                streamgrid("generate", "placement-fog", "--size", 10, "--queries", 8, "--seed", seed, "--tightness", 0, "--out", folder / name)
            (folder / "suite.toml").write_text(SUITE)
            streamgrid("bench", folder / "suite.toml", "--out", folder / "out")
            cls.results = folder / "out"
        return cls.results

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def shown_plans(self) -> list:
        return self.browser.find_elements(By.CSS_SELECTOR, "dialog .view:not([hidden]) .plan")

    def filtered(self, table, heading: str, words: str, column: int = 0) -> list[str]:
        field = table.find_element(By.CSS_SELECTOR, f"[aria-label='{heading}']")
        field.send_keys(words)
        shown = self.column(table, column)
        field.send_keys(Keys.BACKSPACE * len(words))
        return shown

    def column(self, table, number: int) -> list[str]:
        script = "return [...arguments[0].querySelector('tbody').rows].map(row => row.cells[arguments[1]].textContent)"
        return self.browser.execute_script(script, table, number)

    def test_it_fetches_nothing_and_each_link_leads_somewhere(self) -> None:
        exported = self.report_on([made_up_row(it) for it in range(40)])
        for folder in (REFERENCE, exported):
            self.open(folder)
            self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource').length"), 0)
            links = self.browser.execute_script("return [...document.links].filter(link => !link.download).map(link => link.getAttribute('href'))")
            ids = self.browser.execute_script("return [...document.querySelectorAll('[id]')].map(it => '#' + it.id)")
            self.assertEqual(any(link.endswith(".pdf") for link in links), folder == exported)
            for link in set(links) - set(ids):
                self.assertTrue((folder / link).is_file(), link)

    def test_the_first_screen_holds_the_classes_and_their_growth_and_the_rest_is_folded(self) -> None:
        self.open()
        classes = [it.text for it in self.browser.find_elements(By.CSS_SELECTOR, "main .class") if it.text]
        self.assertEqual(classes, ["P", "NP-hard", "NP-hard", "P", "P*"])
        self.assertEqual(len(self.browser.find_elements(By.CSS_SELECTOR, "main .curve")), 5)
        figure = self.find(".banner svg").rect
        self.assertLessEqual(figure["y"] + figure["height"], LAPTOP[1])
        self.assertEqual(self.browser.find_elements(By.CSS_SELECTOR, "body > details[open]"), [])

    def test_nothing_is_cut_off_on_a_laptop_or_a_phone(self) -> None:
        for size in (LAPTOP, PHONE):
            self.resize(size)
            self.open()
            self.assertTrue(all(it.is_displayed() for it in self.browser.find_elements(By.CSS_SELECTOR, "main .hard")))
            self.browser.execute_script("document.querySelectorAll('details').forEach(it => it.open = true); fitTables()")
            self.assertEqual(self.browser.execute_script(CUT_OFF, size[0]), [], size)
            self.assertEqual(bool(self.browser.find_elements(By.CSS_SELECTOR, ".stacked")), size == PHONE)

    def test_a_printed_table_repeats_its_headings_on_each_page(self) -> None:
        folder = self.report_on([made_up_row(it) for it in range(800)])
        self.open(folder)
        (folder / "page.pdf").write_bytes(base64.b64decode(self.browser.print_page()))
        text = subprocess.check_output([need(["pdftotext"], PACKAGES), "-layout", folder / "page.pdf", "-"], text=True)
        pages = [page for page in text.split("\f") if "case-" in page]
        self.assertGreater(len(pages), 2)
        self.assertTrue(all("Best cost" in page for page in pages))
        self.assertIn("case-199", text)

    def test_it_follows_a_dark_theme(self) -> None:
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.setEmulatedMedia", {"features": []})
        for theme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": theme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.open()
            colours = [("body", "background-color"), (".chart .paper", "fill"), ("body", "color"), (".chart text", "fill")]
            reds = [int(self.find(it).value_of_css_property(name).split("(")[1].split(",")[0]) for it, name in colours]
            self.assertEqual([red > 128 for red in reds], [theme == "light"] * 2 + [theme == "dark"] * 2)

    def test_it_filters_by_column_and_to_unproved_instances_and_lists_time_outs(self) -> None:
        lines = [made_up_row(it) for it in range(80)]
        lines[12] |= {"status": "feasible", "bound": 900, "gap": 0.1, "ended": "timeout", "seconds": 2.1}
        table = self.open_instances(self.report_on(lines))
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Instance']").send_keys("e-1")
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Best cost']").send_keys("<1,012")
        self.assertEqual(self.column(table, 0), ["case-1", "case-10", "case-11"])
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Instance']").send_keys("\b" * 3)
        table.find_element(By.NAME, "unproved").click()
        self.assertEqual(self.column(table, 0), ["case-3"])
        stopped = self.find("#table-timed-out")
        self.assertEqual([self.column(stopped, it) for it in (0, 3, 4)], [["case-3"], ["2 s"], ["2.1 s"]])

    def test_back_and_reload_keep_the_filter_and_the_table_in_step(self) -> None:
        table = self.open_instances()
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Problem']").send_keys("carved")
        table.find_element(By.XPATH, ".//button[.='Best cost']").click()
        shown = self.column(table, 0)
        self.browser.get("about:blank")
        for step in (self.browser.back, self.browser.refresh):
            step()
            table = self.find("#table-instances")
            field = table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Problem']")
            self.assertEqual((field.get_attribute("value"), self.column(table, 0)), ("carved", shown))
            self.assertEqual(set(self.column(table, 1)), {"select-carved"})

    def test_every_instance_with_a_drawing_has_a_link_that_opens_it(self) -> None:
        table = self.open_instances()
        table.find_element(By.NAME, "drawn").click()
        links = self.browser.execute_script("return [...arguments[0].querySelectorAll('tbody a')].map(it => it.getAttribute('href'))", table)
        saved = rows(REFERENCE / "results.jsonl")
        drawn = {(row["problem"], row["instance_hash"]) for row in saved if "drawing" in row}
        self.assertEqual(len(set(links)), len(drawn))
        script = "return arguments[0].every(it => document.querySelector(it).content.querySelector('svg'))"
        self.assertTrue(self.browser.execute_script(script, [link for link in links if link.startswith("#")]))
        for link in links:
            self.assertTrue(link.startswith("#") or "<svg" in (REFERENCE / link).read_text(encoding="utf-8"), link)
        self.assertEqual(table.find_element(By.CSS_SELECTOR, "tbody a").value_of_css_property("text-decoration-line"), "underline")

    def test_a_table_sorts_by_number_and_filters(self) -> None:
        table = self.open_instances()
        for descending in (False, True):
            table.find_element(By.XPATH, ".//button[.='Best cost']").click()
            costs = [float(text.replace(",", "").replace(" × 10", "e").replace("−", "-")) for text in self.column(table, 3) if text != "–"]
            self.assertGreater(len(set(costs)), 20)
            self.assertEqual(costs, sorted(costs, reverse=descending))
        table.find_element(By.TAG_NAME, "input").send_keys("SELECT-carved")
        self.assertEqual(set(self.column(table, 1)), {"select-carved"})

    def test_an_instance_opens_to_its_heuristic_beside_its_optimum(self) -> None:
        table = self.open_instances()
        table.find_element(By.TAG_NAME, "input").send_keys("select-composable select-boxes-30-1 overlap=0.8")
        link = table.find_element(By.CSS_SELECTOR, "tbody a")
        address = link.get_dom_attribute("href")
        link.click()
        dialog = self.find("dialog")
        self.eventually(dialog.is_displayed)
        dialog.find_element(By.TAG_NAME, "select").send_keys("no-sharing")
        self.assertRegex(dialog.text, r"(?s)optimal.*above")
        self.assertTrue(address.startswith("#plans-select-composable-select-boxes-30-1"))
        self.assertTrue(self.browser.current_url.endswith(address))
        self.browser.back()
        self.eventually(lambda: not dialog.is_displayed())
        self.assertEqual(len(self.column(table, 0)), 1)
        self.resize(PHONE)
        self.open(address=address)
        self.assertIn("optimal", self.find("dialog").text)
        self.assertEqual(self.browser.execute_script(CUT_OFF, PHONE[0]), [])
        self.find("dialog button").click()
        self.eventually(lambda: self.browser.current_url.endswith("#instances"))
        self.assertFalse(self.find("dialog").is_displayed())

    def test_each_figure_and_table_of_the_reference_can_be_saved_as_its_export(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        exported = pathlib.Path(scratch.name) / "exported"
        streamgrid("report", REFERENCE, "--out", exported, "--exports", "true")
        files = {it.name: it for it in exported.glob("*/*") if it.suffix in (".svg", ".csv", ".tex") and it.name != "runs.csv"}
        self.open()
        saved = dict(self.browser.execute_async_script(SAVED, ".downloads a"))
        self.assertEqual(set(saved), set(files))
        outline = lambda text: [(it.tag, it.attrib, it.text) for it in ElementTree.fromstring(text).iter()]
        for name, text in saved.items():
            read = outline if name.endswith(".svg") else str
            self.assertEqual(read(text), read(files[name].read_text(encoding="utf-8")), name)
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": scratch.name})
        self.open(address="#instances")
        self.find("[download='instances.csv']").click()
        download = pathlib.Path(scratch.name) / "instances.csv"
        self.eventually(download.is_file)
        with download.open(encoding="utf-8") as table:
            self.assertGreater(len(list(csv.DictReader(table))), 300)

    def test_any_heuristic_can_be_compared_with_the_optimum_and_saved(self) -> None:
        folder = self.benchmarked()
        self.open(folder, "#plans-placement-proved")
        choice = Select(self.find("dialog select"))
        planned = [row for row in rows(folder / "results.jsonl") if row["instance"] == "proved.json" and row["cost"] and row["solver"] != "auto"]
        self.assertGreater(len(planned), 8)
        for row in planned:
            name = row["solver"] + "".join(f" {key}={value}" for key, value in row.get("parameters", {}).items())
            choice.select_by_visible_text(f"{name} against auto")
            best, other = [it.get_attribute("aria-label") for it in self.shown_plans()]
            self.assertRegex(best, "^auto: .*, optimal$")
            self.assertAlmostEqual(float(other.removeprefix(f"{name}: ").split(", ")[0].replace(",", "")) / row["cost"], 1, places=4)
        choice.select_by_visible_text("top-down against auto")
        self.browser.refresh()
        self.assertIn("only in this plan", self.shown_plans()[1].get_attribute("textContent"))
        saved = dict(self.browser.execute_async_script(SAVED, ".view:not([hidden]) .downloads a"))
        self.assertIn("above the optimum", ElementTree.fromstring(saved["plan-top-down.svg"])[0].text)

    def test_an_unproved_instance_has_drawings_that_say_so(self) -> None:
        table = self.open_instances(self.benchmarked())
        table.find_element(By.NAME, "unproved").click()
        self.assertEqual(self.column(table, 0), ["unproved.json"])
        table.find_element(By.CSS_SELECTOR, "tbody a").click()
        self.eventually(self.shown_plans)
        best, other = [it.get_attribute("aria-label") for it in self.shown_plans()]
        self.assertRegex(best, "^local-search: .*, the best known, but unproved$")
        self.assertRegex(other, "^top-down: .* above the best cost found$")

    def test_operators_have_the_numbers_that_solve_prints_in_every_plan(self) -> None:
        folder = self.benchmarked()
        printed = streamgrid("solve", folder.parent / "proved.json", "--problem", "placement", "--all")
        kinds = dict(re.findall(r"(?m)^(#\d+) +\S+ +(\w+)", printed))
        self.open(folder, "#plans-placement-proved")
        script = "return [...document.querySelectorAll('dialog .plan')].map(plan => [...plan.querySelectorAll('g > title')].map(it => it.textContent).join('\\n'))"
        plans = [set(re.findall(r"(?m)^(#\d+) (\w+): (.*)", it)) for it in self.browser.execute_script(script)]
        self.assertGreater(len(plans[0]), 5)
        self.assertTrue(all(plan == plans[0] for plan in plans))
        self.assertEqual({(number, kind) for number, kind, _ in plans[0]} - set(kinds.items()), set())

    def test_a_drawing_can_be_read_on_a_phone(self) -> None:
        self.resize(PHONE)
        self.open(self.benchmarked(), "#plans-placement-proved")
        self.assertGreaterEqual(self.browser.execute_script(SMALLEST_TEXT), 9)
        self.assertEqual(self.browser.execute_script(CUT_OFF, PHONE[0]), [])
        first, second = self.shown_plans()
        self.assertLessEqual(second.rect["x"] + second.rect["width"], PHONE[0])
        self.browser.execute_script("arguments[0].scrollLeft = 20", first)
        self.eventually(lambda: second.get_property("scrollLeft") == 20)
        self.find("dialog [data-key='0']").click()
        self.assertLessEqual(first.get_property("scrollWidth"), first.get_property("clientWidth"))
        box = first.find_element(By.CSS_SELECTOR, "g:has(> title):has(> rect)")
        box.click()
        self.assertEqual(self.find("dialog .hint").text.split(" · ")[0], box.find_element(By.TAG_NAME, "title").get_attribute("textContent").split("\n")[0])

    def test_a_drawing_takes_the_keyboard(self) -> None:
        link = self.open_instances(self.benchmarked()).find_element(By.LINK_TEXT, "proved.json")
        link.send_keys(Keys.ENTER)
        self.eventually(self.shown_plans)
        plan = self.shown_plans()[0]
        self.assertEqual(self.browser.switch_to.active_element, plan)
        before = self.browser.execute_script(SMALLEST_TEXT)
        self.press("+" * 5)
        self.assertGreater(self.browser.execute_script(SMALLEST_TEXT), 2 * before)
        left = plan.get_property("scrollLeft")
        self.press(Keys.ARROW_RIGHT)
        self.eventually(lambda: plan.get_property("scrollLeft") > left)
        hints = []
        for key in "nnp":
            self.press(key)
            hints.append(self.find("dialog .hint").text)
        self.assertTrue(hints[0] == hints[2] != hints[1] and "B/s" in hints[0], hints)
        self.find("dialog select").send_keys(Keys.ARROW_DOWN)
        self.assertNotEqual(self.shown_plans()[0], plan)
        self.press(Keys.ESCAPE)
        self.eventually(lambda: self.browser.switch_to.active_element == link)
        self.assertFalse(self.find("dialog").is_displayed())

    def test_drawings_that_the_page_has_no_room_for_work_on_pages_of_their_own(self) -> None:
        saved = [row for row in rows(self.benchmarked() / "results.jsonl") if row["instance"] == "proved.json"]
        copies = [row | {"instance": f"copy-{at}", "instance_hash": None, "run": None} for at in range(30) for row in saved]
        self.open_instances(self.report_on(copies)).find_element(By.LINK_TEXT, "copy-29").click()
        self.eventually(lambda: "/drawings/" in self.browser.current_url)
        Select(self.find("select")).select_by_visible_text("top-down against auto")
        titles = [it.text for it in self.browser.find_elements(By.TAG_NAME, "figcaption") if it.is_displayed()]
        self.assertEqual([title.split(":")[0] for title in titles], ["auto", "top-down"])

    def test_a_filter_matches_a_whole_name(self) -> None:
        table = self.open_instances()
        self.assertEqual(set(self.filtered(table, "Filter by Problem", "join", 1)), {"join"})
        self.assertEqual(set(self.filtered(table, "Filter by Problem", "relayed", 1)), {"join-relayed", "project-relayed"})
        table = self.open_instances(self.report_on([made_up_row(it) for it in range(80)]))
        for heading in ("Filter by Instance", "Search all columns"):
            self.assertEqual(self.filtered(table, heading, "case-1"), ["case-1"])

    def test_a_filter_reads_numbers_as_they_are_printed(self) -> None:
        runs = [(1234.5678, 0.029), (12340, 0.02), (1.5e-7, 2), (2.5e15, 20), (5, 0.5), (15, 1), (50, 1), (500, 1)]
        stopped = {"status": "feasible", "ended": "timeout", "bound": None}
        lines = [made_up_row(4 * at) | stopped | {"cost": cost, "seconds": time} for at, (cost, time) in enumerate(runs)]
        self.open(self.report_on(lines), "#unfinished-runs")
        table = self.find("#table-timed-out")
        costs = {"1234.57": [0], "=1234.57": [0], "12,340": [1], "12340": [1], "5": [4], "1.5 × 10−7": [2], "<1e-6": [2], "≥ 2.5 × 10^15": [3], ">1,000": [0, 1, 3]}
        times = {"=29 ms": [0], "<=29ms": [0, 1], "20 ms": [1], "20 s": [3], "20": [1, 3], ">1 s": [2, 3]}
        for heading, filters in (("Its cost", costs), ("Ran for", times)):
            for words, expected in filters.items():
                self.assertEqual(self.filtered(table, f"Filter by {heading}", words), [f"case-{it}" for it in expected], words)

    def test_each_solver_is_described_where_it_is_named_and_the_memory_limit_is_stated(self) -> None:
        self.open(self.benchmarked())
        self.assertIn("Memory limit: 3 GiB.", self.find("#runs-and-method").get_attribute("textContent"))
        self.assertIn("top-down one greedy pass from the sinks (heuristic)", self.find("main .terms").text)
        self.open()
        solvers = {it["name"].split()[0] for it in json.loads((REFERENCE / "setup" / "setup.json").read_text())["solvers"] if it.get("method")} - {"optimum"}
        script = "return [...arguments[0].querySelectorAll(arguments[1])].map(it => it.textContent)"
        described = 0
        for part in self.browser.find_elements(By.CSS_SELECTOR, "main, body > details"):
            named = solvers & set(self.browser.execute_script(script, part, ".table td, .chart text"))
            terms = {it.split(",")[0] for it in self.browser.execute_script(script, part, "dt")}
            self.assertEqual(named - terms, set(), part.get_attribute("id"))
            described += len(named)
        self.assertGreater(described, 100)

    def test_legends_match_their_marks_and_keep_their_order(self) -> None:
        self.open()
        legends = self.browser.execute_script(LEGENDS, "svg.chart")
        self.assertGreater(len(legends), 100)
        self.assertEqual([(title, strays) for title, _, strays in legends if strays], [])
        solvers = {it["name"] for it in json.loads((REFERENCE / "setup" / "setup.json").read_text())["solvers"]}
        orders = [[name for name in names if name in solvers] for _, names, _ in legends]
        pairs = {(first, second) for names in orders for at, first in enumerate(names) for second in names[at + 1 :]}
        self.assertEqual({pair for pair in pairs if pair[::-1] in pairs}, set())

    def test_a_report_of_100000_rows_opens_and_names_stay_text(self) -> None:
        table = self.open_instances(self.report_on([made_up_row(it) for it in range(100_000)]))
        table.find_element(By.TAG_NAME, "input").send_keys("onerror")
        self.assertEqual(self.column(table, 0), [HOSTILE])
        self.assertNotEqual(self.browser.title, "owned")


if __name__ == "__main__":
    unittest.main()
