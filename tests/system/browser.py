"""Drives the report in headless Chromium."""
import json
import os
import pathlib
import tempfile
import unittest

from selenium import webdriver
from selenium.webdriver.common.by import By

from support import ROOT, need, streamgrid

PACKAGES = "chromium chromium-driver"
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

    def open_instances(self, folder: pathlib.Path = ROOT / "reports" / "reference"):
        self.browser.get((folder / "index.html").as_uri())
        return self.browser.find_element(By.CSS_SELECTOR, "#instances ~ .table")

    def column(self, table, number: int) -> list[str]:
        script = "return [...arguments[0].querySelector('tbody').rows].map(row => row.cells[arguments[1]].textContent)"
        return self.browser.execute_script(script, table, number)

    def test_it_fetches_nothing_and_each_link_leads_somewhere(self) -> None:
        self.open_instances()
        self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource').length"), 0)
        links = self.browser.execute_script("return [...document.links].map(link => link.getAttribute('href'))")
        ids = self.browser.execute_script("return [...document.querySelectorAll('[id]')].map(it => '#' + it.id)")
        self.assertTrue(any(link.endswith(".pdf") for link in links))
        for link in set(links) - set(ids):
            self.assertTrue((ROOT / "reports" / "reference" / link).is_file(), link)

    def test_it_fits_a_laptop_and_prints(self) -> None:
        self.open_instances()
        self.assertTrue(self.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth"))
        self.assertTrue(self.browser.print_page().startswith("JVBER"))

    def test_a_table_sorts_by_number_and_filters(self) -> None:
        table = self.open_instances()
        for descending in (False, True):
            table.find_element(By.XPATH, ".//button[.='Best cost']").click()
            costs = [float(text.replace(",", "")) for text in self.column(table, 3)]
            self.assertGreater(len(set(costs)), 20)
            self.assertEqual(costs, sorted(costs, reverse=descending))
        table.find_element(By.TAG_NAME, "input").send_keys("SELECT-carved")
        self.assertEqual(set(self.column(table, 1)), {"select-carved"})

    def test_an_instance_opens_to_its_heuristic_beside_its_optimum(self) -> None:
        table = self.open_instances()
        table.find_element(By.TAG_NAME, "input").send_keys("worst project-relayed mst-overlay.json")
        table.find_element(By.CSS_SELECTOR, "tbody a").click()
        dialog = self.browser.find_element(By.TAG_NAME, "dialog")
        best, guess = dialog.find_elements(By.TAG_NAME, "svg")
        self.assertIn("optimal", best.text)
        self.assertIn("above", guess.text)
        self.assertEqual(best.rect["y"], guess.rect["y"])
        dialog.find_element(By.TAG_NAME, "button").click()
        self.assertFalse(dialog.is_displayed())

    def test_a_report_of_100000_rows_opens_and_names_stay_text(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            (folder / "results.jsonl").write_text("".join(json.dumps(made_up_row(it)) + "\n" for it in range(100_000)))
            streamgrid("report", folder)
            table = self.open_instances(folder)
            table.find_element(By.TAG_NAME, "input").send_keys("onerror")
            self.assertEqual(self.column(table, 0), [HOSTILE])
            self.assertNotEqual(self.browser.title, "owned")


if __name__ == "__main__":
    unittest.main()
