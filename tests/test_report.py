"""The HTML page, as a browser shows it."""

import os
import shutil
import subprocess
from pathlib import Path

import lxml.html
import pytest
import toy

import ida_nmt

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "<script>document.title='run'</script><img src=x onerror=alert(1)>"


def as_the_browser_has_it(page, profile):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *flags.split(), f"--user-data-dir={profile}", page.resolve().as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout


@pytest.mark.parametrize("reader", ["parser", "browser"])
def test_the_page_is_whole_and_markup_in_a_segment_stays_text(project, tmp_path, reader):
    if reader == "browser" and not BROWSER:
        pytest.skip("needs Chromium")
    pairs = toy.sentences(toy.DOMAIN, 60, 0)
    toy.write_pairs(Path("data/ui/test"), [(source, f"{target} {MARKUP}") for source, target in pairs])
    ida_nmt.adapt(max_steps=30)
    result = ida_nmt.evaluate(beam_size=1)
    path = Path("runs/report.html")
    page = lxml.html.fromstring(
        as_the_browser_has_it(path, tmp_path / "p") if reader == "browser" else path.read_bytes()
    )

    assert page.findtext(".//title") == "ida-nmt report" and not page.xpath("//script | //*[@onerror]")
    assert any(cell.text_content().endswith(MARKUP) for cell in page.iter("td"))
    assert page.get_element_by_id("verdict").text.startswith(f"Verdict: {result['verdict']}")
    assert f"{result['change']['ui']['bleu']:+.2f} [" in page.text_content()
    assert {"Scores", "The trade-off", "Training", "Data", "Most improved"} <= {each.text for each in page.iter("h2")}
    assert [source.partition(",")[0] for source in page.xpath("//@src | //@href")] == ["data:image/svg+xml;base64"] * 2
    assert Path("runs/evaluation/trade-off.png").read_bytes().startswith(b"\x89PNG")
