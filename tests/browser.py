"""A headless Chromium for the tests of pages."""

import os
import shutil

import pytest


def chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in ("--headless", "--no-first-run", *(f"--disable-{n}" for n in quiet), *as_root):
        options.add_argument(flag)
    chrome = webdriver.Chrome(options, webdriver.ChromeService(driver))
    chrome.set_window_size(1200, 900)
    return chrome
