"""Drives the report in headless Chromium."""
import base64
import json
import os
import pathlib
import subprocess
import tempfile
import unittest

from selenium import webdriver
from selenium.webdriver.common.by import By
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
const cut = [...document.querySelectorAll("p, li, td, th, svg, .scroller, dialog")].filter(isShown).filter(isCut);
return cut.concat([...document.querySelectorAll(".chart text")].filter(isShown).filter(isClipped)).map((it) => it.outerHTML.slice(0, 150)).slice(0, 5);
"""
HOSTILE = "<img src=x onerror=\"document.title='owned'\"></script>"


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

    def column(self, table, number: int) -> list[str]:
        script = "return [...arguments[0].querySelector('tbody').rows].map(row => row.cells[arguments[1]].textContent)"
        return self.browser.execute_script(script, table, number)

    def test_it_fetches_nothing_and_each_link_leads_somewhere(self) -> None:
        exported = self.report_on([made_up_row(it) for it in range(40)])
        for folder in (REFERENCE, exported):
            self.open(folder)
            self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource').length"), 0)
            links = self.browser.execute_script("return [...document.links].map(link => link.getAttribute('href'))")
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
        self.assertEqual(self.browser.find_elements(By.CSS_SELECTOR, "details[open]"), [])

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
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Instance']").send_keys("1")
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Best cost']").send_keys("<1,012")
        self.assertEqual(self.column(table, 0), ["case-1", "case-10", "case-11"])
        table.find_element(By.CSS_SELECTOR, "[aria-label='Filter by Instance']").send_keys("\b")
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
        links = self.browser.execute_script("return [...arguments[0].querySelectorAll('tbody a')].map(it => it.hash)", table)
        saved = rows(REFERENCE / "results.jsonl")
        drawn = {(row["problem"], row["instance_hash"]) for row in saved if "drawing" in row}
        self.assertEqual(len(set(links)), len(drawn))
        script = "return arguments[0].every(it => document.querySelector(it).content.querySelector('svg'))"
        self.assertTrue(self.browser.execute_script(script, links))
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
        table.find_element(By.TAG_NAME, "input").send_keys("worst project-relayed mst-overlay.json")
        table.find_element(By.CSS_SELECTOR, "tbody a").click()
        dialog = self.find("dialog")
        self.eventually(dialog.is_displayed)
        self.assertRegex(dialog.find_element(By.TAG_NAME, "svg").text, r"(?s)optimal.*above")
        address = "#plans-project-relayed-worst-project-relayed-mst-overlay"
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

    def test_a_report_of_100000_rows_opens_and_names_stay_text(self) -> None:
        table = self.open_instances(self.report_on([made_up_row(it) for it in range(100_000)]))
        table.find_element(By.TAG_NAME, "input").send_keys("onerror")
        self.assertEqual(self.column(table, 0), [HOSTILE])
        self.assertNotEqual(self.browser.title, "owned")


if __name__ == "__main__":
    unittest.main()
