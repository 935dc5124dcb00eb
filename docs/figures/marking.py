"""Draws marking.png from a copy of the course of `make demo`. Needs chromium on PATH."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

HERE = Path(__file__).resolve().parent
DEMO = HERE.parents[1] / ".grader" / "demo"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def mark_a_portrait(page: Page, link: str) -> None:
    page.goto(f"{link}mark/portrait/next")
    while "lower right" not in page.inner_text("#answer"):
        page.goto(page.locator("[data-key=n]").evaluate("link => link.href"))
    page.keyboard.press("2")
    page.click("#answer [data-index]:has-text('lower right')")
    page.keyboard.type("Label the axes too: ax.set(xlabel=..., ylabel=...)")
    page.keyboard.press("Escape")
    page.wait_for_selector("#status:has-text('Saved')")
    page.evaluate("scrollTo(0, 0)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        shutil.copytree(DEMO, folder, dirs_exist_ok=True)
        command = [sys.executable, "-m", "grader", "serve", "simulation", "--name", "Ada", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
                page = browser.new_page(viewport={"width": 1400, "height": 860})
                mark_a_portrait(
                    page, re.search(r"http\S+", server.stdout.readline() + server.stdout.readline())[0]
                )
                page.screenshot(path=HERE / "marking.png")
            finally:
                server.terminate()
