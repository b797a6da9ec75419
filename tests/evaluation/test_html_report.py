import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import tagger
from tagger.core.batch import Tags, VocabularyCoverage
from tagger.evaluation.html_report import build_heat_map
from tagger.evaluation.report import MAX_HEAT_MAP_TAGS, compare_reports

GOLD = "we/PRON/PRP run/VERB/VBP\n我们/PRON/PRP 跑/VERB/VBP\nthey/PRON/PRP run/VERB/VB fast/ADV/RB"
SYSTEM = GOLD.replace("跑/VERB/VBP", "跑/NOUN/NN").replace("ADV", "ADJ")
DESKTOP_WIDTH, PHONE_WIDTH = 1200, 390
# Returns the text of each cell that overflows, leaves its section, or is not under its header.
FIND_MISPLACED_CELLS = """table => {
  const getRightEdge = (element) => element.getBoundingClientRect().right;
  const isMisplaced = (cell) =>
    cell.scrollWidth > cell.clientWidth ||
    getRightEdge(cell) > getRightEdge(table.closest("section")) ||
    Math.abs(getRightEdge(cell) - getRightEdge(table.rows[0].cells[cell.cellIndex])) > 1;
  return [...table.querySelectorAll("th, td")].filter(isMisplaced).map((cell) => cell.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        reason = "needs chromium on PATH"
        (pytest.fail if os.environ.get("TAGGER_REQUIRE_CORPORA") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=[DESKTOP_WIDTH, PHONE_WIDTH])
def open_page(browser, tmp_path, request):
    """A function that opens HTML from a file. The page must raise no error and load no resource."""
    page = browser.new_page(viewport={"width": request.param, "height": 800})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "request",
        lambda page_request: "/page.html" in page_request.url or errors.append(page_request.url),
    )

    def open_html(html):
        (tmp_path / "page.html").write_text(html, "utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
        return page

    yield open_html
    page.close()
    assert errors == []


@pytest.fixture(scope="module")
def many_tags_report(score_texts):
    """A report on 1,000 tags that contain an R, of which `R` itself is the least frequent."""
    names = [f"TR{index}" for index in range(999)]
    gold = names * 2 + ["TR900"] * 9 + ["R"]
    system = names + [names[(index * 7 + 1) % 999] for index in range(999)] + ["TR5"] * 9 + ["R"]
    return score_texts(*(" ".join(f"w/{tag}" for tag in side) for side in (gold, system)))


def get_visible_tags(page):
    return " ".join(page.locator(".tag-table:visible tbody td:first-child").all_inner_texts())


def test_selected_column_persists_after_back_and_reload(score_texts, open_page):
    page = open_page(score_texts(GOLD, SYSTEM).to_html())
    primary_card = page.locator(".primary:visible")
    expect(primary_card).to_contain_text("71.43%")
    page.get_by_role("button", name="XPOS").click()
    page.locator("td[title^='VBP tagged as NN'] a").click()
    page.go_back()
    expect(primary_card).to_contain_text("XPOS accuracy")
    page.reload()
    expect(primary_card).to_contain_text("85.71%")


def click_confusion_cell(page, title):
    """Click a confusion cell and return the scroll position at the time of the click."""
    link = page.locator(f"td[title^='{title}'] a:visible")
    link.evaluate("link => link.scrollIntoView({block: 'center'})")
    scroll_position = page.evaluate("scrollY")
    link.click()
    assert 0 < scroll_position < page.evaluate("scrollY")
    return scroll_position


def get_restored_scroll_position(page):
    page.wait_for_timeout(200)  # Scroll restoration is asynchronous and fires no event of its own.
    return page.evaluate("scrollY")


@pytest.fixture(scope="module")
def tall_xpos_report(score_texts):
    """A report whose XPOS section is much taller than its UPOS section."""
    gold_tokens, predicted_tokens = [], []
    for index in range(20):
        gold_tokens.append(f"w/NOUN/T{index}")
        predicted_tokens.append(f"w/NOUN/T{(index + 1) % 20}")
    return score_texts(" ".join(gold_tokens), " ".join(predicted_tokens))


def test_hash_is_never_an_element_id(tall_xpos_report, open_page):
    page = open_page(tall_xpos_report.to_html())
    page.get_by_role("button", name="XPOS").click()
    expect(page).to_have_url(re.compile("#show=xpos$"))
    click_confusion_cell(page, "T9 tagged as T10")
    expect(page).to_have_url(re.compile("#show=xpos-error-19$"))
    assert page.locator("[id^='show=']").count() == 0


def test_url_of_confusion_cell_opens_its_examples(tall_xpos_report, open_page):
    page = open_page(tall_xpos_report.to_html())
    url = page.url
    page.goto("about:blank")
    page.goto(f"{url}#show=xpos-error-19")
    expect(page.locator("#xpos-error-19 mark")).to_be_in_viewport()


def test_back_after_each_confusion_cell_restores_scroll_position(tall_xpos_report, open_page):
    page = open_page(tall_xpos_report.to_html())
    page.get_by_role("button", name="XPOS").click()
    first_position = click_confusion_cell(page, "T9 tagged as T10")
    second_position = click_confusion_cell(page, "T5 tagged as T6")
    page.go_back()
    assert get_restored_scroll_position(page) == second_position
    page.go_back()
    assert get_restored_scroll_position(page) == first_position
    expect(page.locator(".primary:visible")).to_contain_text("XPOS accuracy")


def test_back_from_another_column_restores_scroll_position(tall_xpos_report, open_page):
    page = open_page(tall_xpos_report.to_html())
    page.get_by_role("button", name="XPOS").click()
    expected_position = click_confusion_cell(page, "T9 tagged as T10")
    page.get_by_role("button", name="UPOS").click()
    page.go_back()
    assert get_restored_scroll_position(page) == expected_position
    expect(page.locator(".primary:visible")).to_contain_text("XPOS accuracy")


def test_heat_map_error_cell_opens_examples_on_every_click(score_texts, open_page):
    pairs = [(a, b) for a in range(8) for b in range(8) if a != b]
    sides = (" ".join(f"w{pair[0]}{pair[1]}/T{pair[side]}" for pair in pairs) for side in (0, 1))
    page = open_page(score_texts(*sides).to_html())
    assert page.locator("td.error").count() == page.locator("td.error a").count() == 56
    expect(page.get_by_text("only the 30 commonest kinds are listed")).to_be_visible()
    example = page.locator("mark", has_text="w76")
    for _ in range(2):
        expect(example).to_be_hidden()
        page.locator("td[title^='T7 tagged as T6'] a").click()
        expect(example).to_be_in_viewport()
        page.locator("details:target > summary").click()


def test_tag_table_sorts_and_filters_by_name_or_description(score_texts, open_page):
    page = open_page(score_texts(GOLD, SYSTEM).to_html())
    orders = []
    for heading in ("Tag", "Recall", "Recall"):
        page.locator("#upos .tag-table").get_by_text(heading, exact=True).click()
        orders.append(get_visible_tags(page))
    assert orders == ["ADJ ADV NOUN PRON VERB", "PRON VERB ADV ADJ NOUN", "ADV VERB PRON ADJ NOUN"]
    page.get_by_role("button", name="XPOS").click()
    page.locator("input:visible").fill("verb")
    assert get_visible_tags(page) == "VBP VB RB"
    page.locator("input:visible").fill("zzz")
    expect(page.locator("#xpos").get_by_text("No tag matches.")).to_be_visible()


def test_tag_table_after_sort_or_search_shows_top_rows(many_tags_report, open_page):
    page = open_page(many_tags_report.to_html())
    container = page.locator(".limited-height")
    container.evaluate("box => box.scrollTop = 5000")
    page.get_by_role("button", name="Errors").click()
    assert container.evaluate("box => box.scrollTop") == 0
    assert get_visible_tags(page).startswith("TR900 ")
    page.locator("input").fill("R")
    assert get_visible_tags(page).startswith("R TR900 ")


@pytest.mark.parametrize(
    ("actions", "expected_arrows", "expected_tags"),
    [
        (["N", "F1"], ["F1 descending"], "PRN NN N"),
        (["N", "F1", "F1"], ["F1 ascending"], "N NN PRN"),
        (["N", "Words"], ["Words descending"], "NN PRN N"),
        (["F1", "N"], [], "N NN PRN"),
        (["F1", "N", "F1"], ["F1 descending"], "PRN NN N"),
        (["F1", "N", ""], ["F1 descending"], "PRN NN X N"),
        (["N", "F1", "F1", ""], ["F1 ascending"], "N X NN PRN"),
        (["zzz", "F1", " "], ["F1 descending"], "PRN NN X N"),
    ],
)
def test_tag_table_order_matches_arrow(
    score_texts, open_page, actions, expected_arrows, expected_tags
):
    """Each action is a heading to click or a query to type."""
    gold = "a/N b/NN b/NN b/NN b/NN c/PRN c/PRN c/PRN d/X d/X"
    page = open_page(score_texts(gold, gold.replace("a/N b/NN", "a/X b/X")).to_html())
    for action in actions:
        if action in ("F1", "Words"):
            page.get_by_role("button", name=action).click()
        else:
            page.locator("input").fill(action)
    arrows = []
    for heading in page.locator("[aria-sort]").all():
        arrows.append(f"{heading.text_content()} {heading.get_attribute('aria-sort')}")
    assert (arrows, get_visible_tags(page)) == (expected_arrows, expected_tags)


def test_wide_table_keeps_labels_visible_and_shows_scroll_hint(many_tags_report, open_page):
    page = open_page(compare_reports(many_tags_report, many_tags_report).to_html())
    scrollable_count = 0
    for container in page.locator(".scroll-container").all():
        container.evaluate("box => { box.scrollLeft = 9999; box.scrollIntoView(); }")
        is_scrollable = container.evaluate("box => box.scrollLeft > 0")
        scrollable_count += is_scrollable
        expect(container.locator("xpath=preceding-sibling::*[1]")).to_be_visible(
            visible=is_scrollable
        )
        cells = container.locator("tbody tr").first.locator("> *")
        expect(cells.first).to_be_in_viewport(ratio=0.9)
        expect(cells.last).to_be_in_viewport(ratio=0.9)
    # Only the heat map overflows, and only on a phone.
    assert scrollable_count == (1 if page.viewport_size["width"] == PHONE_WIDTH else 0)


def test_running_text_page_separates_segmentation_and_tagging_errors(score_texts, open_page):
    system = "ice/NOUN -/PUNCT cream/NOUN melts/NOUN fast/ADJ"
    page = open_page(score_texts("ice-cream/NOUN melts/VERB fast/ADV", system, raw=True).to_html())
    expect(page.get_by_text("3 errors: 1 from splitting, and 2 from tagging")).to_be_visible()
    expect(page.get_by_text("split as ice | - | cream")).to_be_visible()


def test_comparison_different_vocabularies_shows_note(score_texts, open_page):
    def build_report(system, known):
        is_known = Tags.from_strings(list(known)).ids == 1
        return score_texts(
            GOLD,
            system,
            coverage={"upos": VocabularyCoverage(is_known, is_known, Tags.from_strings("X" * 7))},
        )

    page = open_page(
        compare_reports(build_report(GOLD, "1111110"), build_report(SYSTEM, "1110000")).to_html()
    )
    expect(page.get_by_text("Each model has its own known and unknown words")).to_be_visible()
    expect(page.locator("#upos tr", has_text="Unknown words")).to_contain_text("1 / 4")
    expect(page.locator("#upos .error-columns").get_by_text("Share of errors")).to_be_visible()


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "names", [("en", "old.tagger"), ("same", "same"), ("m" * 120 + "1", "m" * 120 + "2")]
)
def test_comparison_shows_untruncated_metrics_under_model_names(score_texts, open_page, names, raw):
    gold, predicted = "\n".join([GOLD] * 200), "\n".join([SYSTEM] * 200)
    report = score_texts(gold, gold, name=names[0], raw=raw)
    reference = score_texts(gold, predicted, name=names[1], raw=raw)
    page = open_page(compare_reports(report, reference).to_html())
    tables = page.locator(".comparison:visible table").all()
    assert len(tables) == (2 if raw else 1)
    for table in tables:
        assert table.locator("thead th").all_inner_texts()[1:3] == list(names)
        assert table.evaluate(FIND_MISPLACED_CELLS) == []
    first_row = tables[-1].locator("tbody tr").first
    assert first_row.locator("td").all_inner_texts() == ["100.00", "71.43", "1,400"]


def test_cross_validation_page_lists_suspects_by_line(tmp_path, open_page):
    lines = ["the/DET dog/NOUN barks/VERB"] * 30
    lines[16] = "the/DET dog/ADV barks/VERB"
    (tmp_path / "my.txt").write_text("\n".join(lines))
    page = open_page(tagger.cross_validate(tmp_path / "my.txt", 3).to_html())
    expect(page.locator(".suspects li")).to_contain_text(["my.txt, line 17: gold ADV"])
    expect(page.get_by_text("Standard deviation")).to_be_visible()


def test_fold_and_running_text_tables_fit_without_scrolling(
    feats_cross_validation, score_texts, open_page
):
    for result in (feats_cross_validation.result, score_texts(GOLD, GOLD, raw=True)):
        table = open_page(result.to_html()).locator(".metrics:visible")
        assert table.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")


def test_tag_table_shows_untruncated_metrics(
    feats_cross_validation, many_tags_report, score_texts, open_page
):
    long_tag_report = score_texts(f"a/{'T' * 40} b/B", f"a/B b/{'T' * 40}")
    for result in (
        feats_cross_validation.result,
        many_tags_report,
        score_texts(GOLD, SYSTEM),
        long_tag_report,
    ):
        table = open_page(result.to_html()).locator(".tag-table:visible")
        assert table.evaluate(FIND_MISPLACED_CELLS) == []


def test_feats_suspect_shows_original_value_and_difference(feats_cross_validation, open_page):
    page = open_page(feats_cross_validation.result.to_html())
    expected_values = [feats_cross_validation.gold, "Number=Plur|Typo=Yes", "Number=Sing"]
    assert page.locator(".suspects dd").all_inner_texts() == expected_values
    assert page.locator(".suspects").evaluate("list => list.scrollWidth <= list.clientWidth")


def test_page_escapes_markup_in_words_and_tags(score_texts, open_page):
    word, tag = "<script>document.body.id=1;<!--", '"><img>'
    report = score_texts(f"{word}/{tag} b/B", f"{word}/B b/B", name="</title><img>")
    report = compare_reports(
        report, score_texts(f"{word}/{tag} b/B", f"{word}/{tag} b/{tag}", name="<img>")
    )
    page = open_page(report.to_html() + f"<div hidden>{report._repr_html_()}</div>")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("mark").all_text_contents() == ["b", word, word, word]
    assert page.locator(".tag-table .tag").all_text_contents() == [tag, "B", "B"]


def test_build_heat_map_many_tags_aggregates_hidden_tags(many_tags_report):
    rows, columns, cells, hidden_count, max_error_count = build_heat_map(
        many_tags_report.to_dict()["columns"]["upos"]
    )
    assert (len(rows), len(columns), hidden_count) == (
        MAX_HEAT_MAP_TAGS + 1,
        MAX_HEAT_MAP_TAGS + 1,
        1000 - MAX_HEAT_MAP_TAGS,
    )
    assert (max_error_count, cells["TR900", "TR5"]) == (9, (9, 1, 0))
    error_counts = [
        cell.word_count
        for (gold, predicted), cell in cells.items()
        if gold is None or gold != predicted
    ]
    assert sum(error_counts) == len(many_tags_report.errors)


def test_page_with_thousands_of_values_stays_small(score_texts):
    def build_text(shift):
        return " ".join(
            f"w{index}/NOUN/NN/Case=C{value % 70}|Mood=M{value % 71}/w{value}"
            for index, value in enumerate(range(shift, shift + 6000))
        )

    report = score_texts(build_text(0), build_text(1))
    assert len(report.to_html()) < 150_000
    assert report.to_dict()["columns"]["lemma"]["kinds_of_error"] == 6000
    with pytest.raises(tagger.UsageError, match="too many for a matrix"):
        _ = report["lemma"].confusion


@pytest.mark.parametrize("raw", [False, True])
def test_to_html_writes_self_contained_page(score_texts, tmp_path, raw):
    page = score_texts("a/X", "a/X", raw=raw).to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == page
    assert page.startswith("<!doctype html>")
    assert not re.search(r'https?:|src=|url\(|@import|href="[^#]', page)


def test_repr_html_shows_metrics_and_errors(score_texts):
    actual = score_texts(GOLD, SYSTEM)._repr_html_()
    assert "<td>71.43</td><td>85.71</td>" in actual
    assert "我们 <mark>跑</mark>" in actual
