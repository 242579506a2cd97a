"""report.html, as Chromium shows it."""

import json
import os
import shutil

import pytest

from harness import V2, V3, needs, scratch_folder

HOSTILE = """</pre></title>"'><script>document.title='run'</script><img src=x onerror=alert(1)>&lt;"""


@pytest.fixture(scope="module")
def browser():
    needs("chromium", "chromedriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.chrome.service import Service
    with scratch_folder() as profile:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                     "disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1200,900",
                     f"user-data-dir={profile}"] + ["no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
            yield driver


def show(browser, page):
    """Opens a page, and insists that it is self-contained and fits the window."""
    browser.get(page.as_uri())
    assert len(find(browser, "script")) == len(find(browser, "#filter"))
    assert not find(browser, "link, img, iframe, [src], [onerror], [href]:not([href^='#'])")
    assert browser.get_log("browser") == []
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [element.text for element in find(browser, selector)]


def save_events(project, events):
    """Makes the page from a list of (time, kind, fields)."""
    lines = [{"format": 1, "id": number, "time": 1e9 + time, "event": kind, **fields}
             for number, (time, kind, fields) in enumerate(events)]
    project.write("run.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    project.bld("report", "run.jsonl")
    return project.folder / "report.html"


def test_a_failed_build_shows_the_matrix_the_finding_and_the_log(project, browser):
    project.configure(levels=[V2, V3])
    project.spec("good", install="touch %i/file")
    project.spec("lacking", "## EXPECT bin/absent", install="touch %i/file")
    project.spec("half", "## VECTORIZE", {"log": HOSTILE + "\x1b[31mred\n"},
                 build=f"test $BLD_BUILD_LEVEL = {V2} || {{ cat log; false; }}", install="touch %i/file")
    project.spec("top", "Requires: good lacking half")
    project.bld("build", "top", "-k", "--report", "out/build.html", status=1)
    show(browser, project.folder / "out/build.html")
    assert browser.title == "bld build top" and texts(browser, "header .pill") == ["failed"]
    assert texts(browser, "#matrix > .scroll th") == ["Package", V2, V3]
    matrix = {texts(row, "b")[0]: texts(row, ".pill") for row in find(browser, "#matrix > .scroll tbody tr")}
    assert matrix == {"good": ["built"], "lacking": ["failed"], "half": ["not built", "failed"], "top": ["not built"]}
    assert any(HOSTILE + "red" in log for log in texts(browser, "#failures .log"))
    assert any("bin/absent" in row and f"lacking {V2}" in row for row in texts(browser, "#findings tr"))
    assert len(find(browser, "#timeline .track .failed")) == 2

    again = project.json("report", "--out", "again.html")
    assert again["report"] == str(project.folder / "again.html")
    assert (project.folder / "again.html").read_text() == (project.folder / "out/build.html").read_text()


def test_the_timeline_is_to_scale_and_marks_what_was_waited_for(project, browser):
    phases = [("top", "", "fetch", 0, 5), ("quick", V2, "build", 0, 10), ("slow", V2, "build", 0, 30),
              ("slow", V3, "build", 10, 60), ("other", V2, "build", 30, 60.01), ("slow", "", "store", 60.02, 62),
              ("top", V2, "build", 62, 100)]
    events = [(0, "run_started", {"targets": ["top"]})]
    for package, level, phase, start, end in phases:
        number = 100 + len(events)
        events += [(start, "phase_started", {"package": package, "level": level, "phase": phase, "id": number}),
                   (end, "phase_finished", {"ok": True, "parent": number})]
    show(browser, save_events(project, sorted(events, key=lambda event: event[0])))
    path = [f"quick {V2}", f"slow {V3}", "slow", f"top {V2}"]
    assert texts(browser, ".path td:first-child") == path
    lanes = {lane.text: lane for lane in find(browser, "#timeline .lane")[1:]}
    assert {name for name, lane in lanes.items() if find(lane, ".critical")} == set(path)
    track, bar = (find(lanes[f"slow {V3}"], selector)[0].rect for selector in (".track", "i"))
    assert (bar["x"] - track["x"], bar["width"]) == pytest.approx((track["width"] / 10, track["width"] / 2), abs=2)
    assert texts(browser, "header .pill") == ["unfinished"]


def test_every_text_of_the_events_stays_text(project, browser):
    where = {"package": HOSTILE, "level": HOSTILE}
    finding = {"severity": "warning", "check": HOSTILE, "file": HOSTILE, "message": HOSTILE, "details": {}}
    audit = {"compiler_calls": 1, "cache_hits": 0, "cache_misses": 1, "code_files": 1, "flags": [],
             "findings": [finding]}
    show(browser, save_events(project, [
        (0, "run_started", {"targets": [HOSTILE], "root": HOSTILE}),
        (0, "decided", {**where, "version": HOSTILE, "action": "build", "reason": HOSTILE}),
        (1, "phase_started", {**where, "phase": HOSTILE}),
        (2, "note", {**where, "text": HOSTILE}),
        (3, "variant_ready", {**where, "audit": audit, "check": HOSTILE}),
        (4, "failed", {**where, "phase": HOSTILE, "message": HOSTILE, "log": HOSTILE, "tail": [HOSTILE, "x" * 900]})]))
    assert browser.title == "bld build " + HOSTILE
    for part in ("header", "#matrix", "#failures", "#findings", "#timeline", "#notes"):
        assert HOSTILE in texts(browser, part)[0], part
    assert find(browser, ".track i")[0].get_attribute("title") == HOSTILE + ": 3.0s"


def test_a_noise_bar_crosses_the_middle_only_if_the_row_is_the_same(project, browser):
    files = {"ref": {HOSTILE: 1, "b": 1, "c": 1, HOSTILE + "!": 1}, "new": {HOSTILE: 0.5, "b": 1.04, "c": 1.2}}
    for name, times in files.items():
        rows = [{"benchmark": key, "seconds": time, "noise": 0.1} for key, time in times.items()]
        project.write(name, json.dumps({"measurements": rows}))
    project.bld("compare", "ref", "new", "--report", "plot.html", status=1)
    show(browser, project.folder / "plot.html")
    assert texts(browser, ".plot .pill") == ["FAST", "SAME", "SLOW"]
    assert HOSTILE in texts(browser, "#ratios")[0] and texts(browser, "#section-1 td")[0] == HOSTILE + "!"
    sides = []
    for track in find(browser, ".plot .track"):
        middle, bar = track.rect["x"] + track.rect["width"] / 2, find(track, ".bar")[0].rect
        sides.append((bar["x"] > middle, bar["x"] + bar["width"] > middle))
    assert sides == [(False, False), (False, True), (True, True)]


def test_events_from_windows_in_a_folder_with_spaces_and_accents(project):
    page = save_events(project, [(0, "run_started", {"targets": ["x"]}), (1, "run_finished", {"ok": True})])
    saved = project.write("mes données/run é.jsonl", "")
    saved.write_bytes(b"\xef\xbb\xbf" + (project.folder / "run.jsonl").read_bytes().replace(b"\n", b" \r\n"))
    project.bld("report", saved, "--out", "à voir/page 1.html")
    assert (project.folder / "à voir/page 1.html").read_text() == page.read_text()


def test_bad_events_give_an_error_and_a_link_is_written_through(project):
    assert "no saved run" in project.bld("report", status=1).stderr
    for text in ("", "not JSON\n", '{"format": 1, "event": "run_started", "targets": 3}\n'):
        project.write("run.jsonl", text)
        assert project.bld("report", "run.jsonl", status=2).stderr.startswith("run.jsonl: ")
    (project.folder / "report.html").symlink_to("target.html")
    assert save_events(project, [(0, "run_started", {"targets": ["x"]})]).is_symlink()
    assert "bld build x" in (project.folder / "target.html").read_text()


@pytest.mark.parametrize("width", [1400, 420])
def test_a_large_stack_starts_with_its_failures_and_has_a_filter(project, browser, width):
    events = [(0, "run_started", {"targets": ["p299"], "root": "/stack", "jobs": 2})]
    for number in range(300):
        variant = {"package": f"p{number}", "level": V2}
        events += [(number, "decided", {**variant, "version": "1.0", "action": "build"}),
                   (number, "phase_started", {**variant, "phase": "build"}),
                   (number + 1, "phase_finished", {"ok": number != 217, "parent": len(events) + 1})]
    events.append((300, "failed", {"package": "p217", "level": V2, "phase": "build", "tail": ["x" * 500, "the end"]}))
    browser.set_window_size(width, 900)
    show(browser, save_events(project, events))
    assert find(browser, "section")[0].get_attribute("id") == "failures" and "the end" in texts(browser, ".log")[0]
    assert find(browser, "#matrix td b")[0].text == "p217"
    find(browser, "#filter")[0].send_keys("P12 v2")
    shown = "return [...document.querySelectorAll('#timeline .level')].filter(e => e.offsetParent).length"
    assert browser.execute_script(shown) == 11
    browser.set_window_size(1200, 900)
