"""The page, in real Chromium. Each test runs on a desktop's and on a phone's screen."""

import re
import shutil
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image

from pictures import photo
from proxhist_adapters.web import service
from proxhist_index import Collection
from proxhist_index.search import ranking
from web.library import COUNT, MARKUP, RED, TOKEN, serving, stripes
from web.tab import expect

FLAGS = "where=" + quote('{"kind":["flag"]}')
HAND_OVER = """([kind, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "mine.png"));
  document.body.dispatchEvent(kind === "drop"
    ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
    : new ClipboardEvent(kind, {clipboardData: data, bubbles: true}));
}"""
only_once = pytest.mark.parametrize("screen", ["desktop"])


def like(library, *names):
    return "&".join(f"like={quote(str(library / name))}" for name in names)


def shares(tab):
    return [field.input_value() for field in tab("#chosen input").all()]


# Every search is a link


def test_back_forward_and_reload_restore_the_search_its_pages_and_the_scroll(visit):
    tab = visit("color=red")
    page = tab.page
    tab.press("Show more")
    tab.shows("Pictures with red", count=120)
    names = tab.names()
    tab.cards.nth(90).evaluate("card => card.scrollIntoView({block: 'center'})")
    place = tab.scrolled()
    assert place > 2000

    tab.press(f"Open {names[90]}")
    expect(tab.dialog).to_be_visible()
    page.go_back()
    expect(tab.dialog).to_have_count(0)

    tab.cards.nth(90).get_by_role("button", name="Search from").click()
    tab.shows(f"Like {names[90]}", first=names[90], count=60)
    assert tab.scrolled() == 0  # a new search shows its best hits
    for step in (page.go_back, page.reload):
        step()
        tab.shows("Pictures with red", count=120)
        assert (tab.names(), tab.scrolled()) == (names, place)
    page.go_forward()
    tab.shows(f"Like {names[90]}")
    tab.follow("proxhist: start over")
    tab.shows("Library")
    assert "#" not in page.url


def test_an_upload_survives_reload_but_a_link_says_that_it_cannot_hold_it(visit, library):
    tab = visit()
    tab.shows("Library")
    picture = list((library / "flags/red-blue.png").read_bytes())
    tab.page.evaluate(HAND_OVER, ["paste" if tab.is_phone else "drop", picture])
    tab.shows("Like mine.png", first="red-blue.png")
    expect(tab.panel("Picture")).to_contain_text("a link cannot hold it")
    tab.page.reload()
    tab.shows("Like mine.png", first="red-blue.png")
    other = visit(tab.page.url.partition("#")[2])
    expect(other("main")).to_contain_text("uploaded picture, which a link cannot hold")


@only_once
def test_a_damaged_link_shows_what_is_left_of_it_or_a_way_out(visit):
    tab = visit("color=blue&pages=x&box=1,2&where=%7B&stroke=%25&view=gone&like=nothing")
    expect(tab("main .problem")).to_have_text("There is no picture 'nothing' in the collection.")
    tab.press("Remove nothing")
    tab.shows("Pictures with blue", first="blue.png")


def test_a_token_in_a_link_signs_in_or_prompts(visit, url):
    tab = visit("color=red", token="%zzé")
    expect(tab("main")).to_contain_text("That token was not accepted")
    tab.page.goto(f"{url}#token={TOKEN}")  # in the open tab, and with its % as it is
    tab.shows("Pictures with red", first="red.png")
    assert "token" not in tab.page.url
    tab.page.goto(f"{url}#token=wrong")
    expect(tab("main")).to_contain_text("That token was not accepted")
    tab.page.reload()
    tab.type("Token", TOKEN)
    tab.shows("Pictures with red", first="red.png")


# Failures and slow links


def test_a_failure_is_told_beside_its_cause_and_costs_no_work(visit):
    tab = visit("color=red")
    tab.shows(count=60)
    names = tab.names()

    def is_told(place, words):
        expect(place.locator(".problem")).to_contain_text(words)
        assert tab.is_in_view(place.locator(".problem"))
        assert (tab.names(), tab.title.text_content()) == (names, "Pictures with red")

    notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"words"}
    tab("#file").set_input_files(notes)
    is_told(tab.panel("Picture"), "notes.txt: This picture cannot be read: not a picture in a")

    filters = tab.panel("Filters")
    tab.unfold("Any other filter")
    for typed, words in (("price", "A filter reads like"), ("knid=cat", "did you mean 'kind'?")):
        tab.type("Type a filter", typed)
        is_told(filters, words)
        expect(tab.field("Type a filter")).to_have_value(typed)
        expect(tab("#applied")).to_have_count(0)

    tuning = tab.panel("Tune")
    tab.unfold("Fine-tune")
    tab.type("Largest distance", "-1")
    is_told(tuning, "The largest distance is a number from 0 up")

    with tab.outage():
        tab.press("Show more")
        is_told(tab(".end"), "The server cannot be reached.")
    tab(".end").get_by_text("Try again").click()
    tab.shows(count=120)

    with tab.outage("search"):
        tab.panel("Colors")
        tab.press("blue")
        expect(tab("main .problem")).to_contain_text("this is still the last one")
        tab.shows("Pictures with red", count=120)
    tab("main").get_by_text("Try again").click()
    tab.shows("Pictures with red and blue", first="red-blue.png")


def test_try_again_repeats_the_action_that_failed(visit, library):
    tab = visit(FLAGS)
    tab.shows(count=8)
    with tab.outage("describe*"):
        tab("#file").set_input_files(library / "flags/blue.png")
        expect(tab.panel("Picture")).to_contain_text("blue.png: The server cannot be reached.")
    tab.press("Try again")
    tab.shows("Like blue.png", first="blue.png")

    with tab.outage("search"):
        tab.press("Search from blue.png")
        expect(tab("main .problem")).to_be_visible()
    tab.press("Try again")
    expect(tab("main .problem")).to_have_count(0)
    assert "like=" in tab.page.url

    with tab.outage("thumbnail*"):
        tab.page.reload()
        expect(tab(".card stored-picture").first).to_have_attribute("shows", "failure")
    tab.press("Load again")
    expect(tab(".card img").first).to_have_js_property("naturalWidth", 144)


def test_on_a_slow_link_the_title_and_the_hits_belong_together(visit, library):
    tab = visit(like(library, "flags/red.png"))
    tab.shows("Like red.png", count=60)
    before = tab.names()
    with tab.slow_link("search"):
        tab.press(f"Add {before[1]} to the examples")
        expect(tab("#examples figure")).to_have_count(2)
        expect(tab("main")).to_have_attribute("aria-busy", "true")
        expect(tab.title).to_have_text("Like red.png")
        expect(tab.button("Show more")).to_have_count(0)
    tab.shows("Like these 2 pictures", count=60)

    tab.panel("Picture")
    tab.press(f"Remove {before[1]}")
    tab.shows("Like red.png")
    assert tab.names() == before
    with tab.slow_link("describe*"):
        with tab.page.expect_request("**/api/describe*"):
            tab.press("Use a part")
        tab.press("Remove red.png")
    tab.shows("Library")
    tab.page.reload()
    tab.shows("Library")


# Searches


def test_a_box_is_drawn_moved_and_nudged(visit, library):
    tab = visit(f"{like(library, 'flags/red-blue.png')}&{FLAGS}")
    tab.panel("Picture")
    expect(tab(".frame img")).to_have_js_property("naturalWidth", 144)
    tab.press("Use a part")
    tab.drag(".frame", (0.05, 0.1), (0.2, 0.5), (0.35, 0.9))
    tab.shows("Like a part of red-blue.png", first="red.png")
    width = tab(".box").bounding_box()["width"]
    tab.drag(".frame", (0.2, 0.5), (0.5, 0.5), (0.8, 0.5))
    tab.shows(first="blue.png")
    assert tab(".box").bounding_box()["width"] == pytest.approx(width, abs=1)
    for _ in range(12):
        tab(".box").press("ArrowLeft")
    tab.shows(first="red.png")
    tab.press("Use all of it")
    tab.shows("Like red-blue.png", first="red-blue.png")


def test_shares_are_typed_or_dragged_and_stay_sound(visit):
    tab = visit(FLAGS)
    panel, typed = tab.panel("Colors"), "Color name, hex or rgb()"
    for count, color in enumerate(("#143cd2:70", "red"), 1):
        tab.type(typed, color)
        expect(tab("#chosen li")).to_have_count(count)
    assert shares(tab) == ["70", "30"]
    tab.press("Exclude #143cd2")
    tab.shows("Pictures with red, without #143cd2", first="red.png")
    tab.press("Include #143cd2")
    assert shares(tab) == ["70", "30"]
    tab.type("Percent of red", "45")
    assert shares(tab) == ["55", "45"]
    tab.choose("Consists of")
    tab.shows(first="red-blue.png")
    tab.drag("#shares", (0.55, 0.5), (0.3, 0.5), (0, 0.5))
    tab.shows(first="red.png")
    assert shares(tab) == ["1", "99"]

    for wrong, words in (("bed", "'bed'"), ("red:0", "A share is"), ("-red", "'-red'")):
        tab.type(typed, wrong)
        expect(panel.locator(".problem")).to_contain_text(words)
        expect(tab.field(typed)).to_have_value(wrong)
    for spelling in ("gray", "Grey"):
        tab.type(typed, spelling)
        expect(tab.field(typed)).to_have_value("")
    tab.shows("Pictures made of #143cd2, red, and gray")
    expect(tab(".problem")).to_have_count(0)
    assert tab.is_in_view(tab.cards.first)  # with three colors, also on a phone


def test_a_pair_stays_two_colors_and_real_matches_end_at_a_mark(visit):
    tab = visit(f"color=red&{FLAGS}")
    tab.shows("Pictures with red", first="red.png", count=8)
    expect(tab("#status")).to_have_text("4 matches")
    expect(tab(".mark ~ .grid .card")).to_have_count(4)
    tab.panel("Colors")
    tab.press("white")
    for relation, name in (("apart from", "parted.png"), ("next to", "touching.png")):
        tab.field("Where it lies").select_option(label=relation)
        tab.shows(f"Pictures with red and white, red {relation} white", first=name)
    tab.field("First color").select_option("white")
    tab.shows("Pictures with red and white, white next to red")
    tab.press("Remove red", "green")
    tab.shows("Pictures with white and green, white next to green")
    tab.field("Where it lies").select_option(label="and")
    tab.press("red")
    tab.choose("Only these")
    tab.shows("Pictures in nothing but white, green, and red")
    assert {"red.png", "touching.png", "parted.png"} < set(tab.names()[:4])


def test_why_gives_words_and_a_whole_chart(visit, library):
    asked = "color=red:70&color=white:30&color=-blue&relation=next_to"
    tab = visit(f"{asked}&{FLAGS}")
    tab.press("Why touching.png?")
    expect(tab(".verdict")).to_contain_text("63% of the colors")  # a third in red, 30% in white
    expect(tab(".flow .ours text")).to_have_text(["white 30%", "red 70%"])
    expect(tab(".conditions .holds").filter(has_text="blue")).to_have_count(1)
    expect(tab(".conditions .holds").filter(has_text="should touch")).to_have_count(1)

    examples = like(library, *(f"trips/italy/photo{n}.png" for n in range(6)))
    tab = visit(f"{examples}&why={quote(str(library / 'cats/cat.png'))}")
    expect(tab(".penalty")).to_have_count(3)
    for side in (".ours", ".theirs"):
        bars = tab(f".flow {side}").evaluate_all(
            """bars => bars.map(bar => ({
              share: +bar.textContent.match(/: (\\d+)%/)[1],
              height: bar.firstChild.getBoundingClientRect().height,
              label: bar.querySelector("text")?.getBoundingClientRect().top,
            }))"""
        )
        assert sum(bar["height"] for bar in bars) > 200
        tops = [bar["label"] for bar in bars if bar["share"] >= 3]
        assert all(below - above >= 14 for above, below in pairwise(tops))
    photos, ribbons = tab(".pair").bounding_box(), tab(".flow path").first.bounding_box()
    assert ribbons["y"] > photos["y"] + photos["height"]
    assert tab.dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    tab.page.keyboard.press("Escape")
    expect(tab.page).not_to_have_url(re.compile("why="))


def test_hits_follow_the_strokes_of_a_sketch(visit):
    tab = visit(FLAGS)
    tab.follow("Sketch")
    tab.choose("Broad")
    tab.press("Paint sand")
    tab.drag("#canvas", (0.02, 0.2), (0.5, 0.2), (0.98, 0.2))
    tab.shows("Like your sketch", first="dune.png")
    tab.press("Undo")
    tab.drag("#canvas", (0.02, 0.8), (0.5, 0.8), (0.98, 0.8))
    tab.shows(first="beach.png")
    assert tab.is_in_view(tab.cards.first)
    tab.page.reload()
    tab.press("Why beach.png?")
    expect(tab(".why .sketch")).to_be_visible()
    expect(tab(".why")).to_contain_text("Distance 0.0")


@only_once
def test_hits_come_before_a_stroke_ends(visit):
    tab = visit(f"view=sketch&{FLAGS}")
    tab("#canvas").hover(position={"x": 200, "y": 20})
    tab.page.mouse.down()
    tab.shows("Like your sketch", first="beach.png")


def test_colors_context_and_tuning_join_an_example_and_show_after_reload(visit, library):
    tab = visit(like(library, "flags/red-blue.png"))
    tab.panel("Picture")
    with tab.page.expect_request(lambda request: '"context":true' in (request.post_data or "")):
        tab.page.get_by_label("Use context").check()
    tab.panel("Tune")
    tab.unfold("Fine-tune")
    tab.field("One hit for each").select_option("kind")
    tab.shows(first="red-blue.png", count=4)  # flag, photo, cat, and the row without a kind
    tab.page.reload()
    assert tab.is_in_view(tab.button("Remove One for each kind"))
    tab.press("Remove One for each kind")
    tab.shows(count=60)
    tab.panel("Colors")
    tab.press("green")
    tab.shows("Like red-blue.png, in green")
    assert "touching.png" in tab.names()
    assert "red-blue.png" not in tab.names()


@only_once
def test_meaning_moves_between_colors_and_the_embedding(visit, tmp_path):
    with Collection.open(tmp_path) as rows, serving(rows) as server:
        pictures = [stripes(RED), stripes((210, 25, 35)), photo(1)]
        rows.add(pictures, ids=["query", "color", "thing"], embeddings=[[1, 0], [0, 1], [1, 0.1]])
        tab = visit("like=query", server=server)
        for key, second in (("Home", "color"), ("End", "thing")):
            tab.field("Meaning").press(key)
            expect(tab(".card .name").nth(1)).to_have_text(second)


@only_once
def test_show_more_goes_past_the_reach_of_a_shortlist(visit, monkeypatch):
    for module in (ranking, service):
        monkeypatch.setattr(module, "MAX_HITS", 100)
    tab = visit("color=red")
    for count in (120, COUNT):
        tab.press("Show more")
        tab.shows(count=count)
    expect(tab.button("Show more")).to_have_count(0)


def test_the_keyboard_keeps_a_useful_focus(visit):
    tab = visit("color=red&color=blue&color=white")
    keys = tab.page.keyboard
    tab.shows(count=60)
    keys.press("Tab")
    expect(tab.button("Skip to the results")).to_be_focused()
    keys.press("Enter")
    expect(tab("main")).to_be_focused()
    tab.shows("Pictures with red, blue, and white", count=60)

    tab.button("Show more").press("Enter")
    expect(tab(".card .open").nth(60)).to_be_focused()
    keys.press("Enter")
    expect(tab.dialog).to_be_visible()
    keys.press("Escape")
    expect(tab(".card .open").nth(60)).to_be_focused()
    expect(tab.page).not_to_have_url(re.compile("open="))

    tab.panel("Colors")
    tab.button("Remove white").press("Enter")
    expect(tab("#chosen :focus")).to_have_count(1)
    tab("[role=slider]").press("ArrowRight")
    keys.press("ArrowRight")
    assert shares(tab) == ["60", "40"]


# The library


def test_the_library_is_browsed_by_folder_date_and_facets(visit):
    tab = visit()
    tab.shows("Library", first="photo129.png")
    expect(tab("#count")).to_have_text(f"{COUNT} pictures")
    tab.panel("Filters")
    tab.press("trips 130", "italy 100")
    tab.shows(first="photo99.png")
    tab.press("2020 100", "March 2020 10")
    tab.shows(first="photo29.png", count=10)
    expect(tab("#applied li")).to_have_text(["Folder: italy", "Date: March 2020"])
    tab.press("Remove Folder: italy", "Remove Date: March 2020", "flag 8", "cat 4")
    tab.shows(first="cat.png", count=12)

    tab.press("Open cat.png")
    for words in ("451 × 300", "PNG", "4 Mar 2019, 05:06", "cats", "brown"):
        expect(tab.dialog).to_contain_text(words)
    expect(tab.dialog.locator("img")).to_have_js_property("naturalWidth", 451)
    tab.page.keyboard.press("ArrowRight")
    expect(tab("#dialog-title")).to_have_text(tab.names()[1])
    tab.press("Close")
    expect(tab.page).not_to_have_url(re.compile("open="))
    assert tab("html").evaluate("page => page.scrollWidth <= page.clientWidth")


def test_a_filter_is_built_without_syntax(visit):
    tab = visit()
    tab.panel("Filters")
    tab.unfold("Any other filter")
    for key, relation, value, count in (
        ("price", "is at least", "95", 35),
        ("Date", "is on or before", "2020-12-31", 5),
        ("price", "is not", "97", 4),
        ("note", "is present", None, 0),
    ):
        tab.field("Filter on").select_option(label=key)
        tab.field("Relation").select_option(label=relation)
        if value:
            tab.field("Value").fill(value)
        tab.press("Add filter")
        tab.shows(count=count)
    chips = ["price: from 95", "Date: up to 31 Dec 2020", "price: not 97", "note: present"]
    expect(tab("#applied li")).to_have_text(chips)
    expect(tab(".notice")).to_contain_text("No picture matches")


@only_once
def test_names_and_metadata_stay_text_and_any_name_fits_in_a_link(visit):
    tab = visit(f"open={quote(MARKUP)}")
    expect(tab("#dialog-title")).to_have_text(MARKUP)
    expect(tab.dialog.locator("stored-picture")).to_have_attribute("shows", "palette")
    tab.press(MARKUP)
    tab.shows(first=MARKUP, count=1)
    expect(tab("#applied")).to_have_text(f"note: {MARKUP}")
    assert (tab("img[src=x]").count(), tab.page.title()) == (0, "proxhist")

    tab = visit(FLAGS)
    tab.cards.filter(has_text="#1&2").get_by_role("button", name="Search from").click()
    tab.page.reload()
    expect(tab(".card .number").first).to_have_text("0.00")
    expect(tab(".frame img")).to_have_js_property("naturalWidth", 144)


def test_pictures_that_are_indexed_meanwhile_are_counted(visit, tmp_path):
    with Collection.open(tmp_path) as rows, serving(rows) as server:
        tab = visit(server=server)
        expect(tab(".notice")).to_contain_text("This collection is empty")
        rows.add([photo(1), photo(2)], ids=["a", "b"])
        tab.page.evaluate("dispatchEvent(new Event('focus'))")  # or else within ten seconds
        expect(tab("#count")).to_have_text("2 pictures")
        tab.press("Refresh")
        tab.shows(count=2)


# The review of duplicates


def downloaded(tab):
    with tab.page.expect_download() as download:
        tab.press("Download the list")
    return sorted(Path(line).name for line in download.value.path().read_text().splitlines())


def test_a_review_is_finished_and_its_list_holds_no_version(visit):
    tab = visit("view=duplicates&where=" + quote('{"kind":["cat"]}'))
    tab.field("Looseness").press("ArrowRight")
    expect(tab("output")).to_have_text("0.06")
    tab.page.get_by_label("Also find versions").check()
    with tab.outage("review"):
        tab.press("Find")
        expect(tab("main .problem")).to_contain_text("cannot be reached")
    tab.press("Try again")
    expect(tab(".group h3")).to_have_text("2 copies and 1 version of cat.png")
    for words in ("Keep", "451 × 300", "KB", "4 Mar 2019", "cats"):
        expect(tab(".keeper")).to_contain_text(words)
    expect(tab(".versions .name")).to_have_text(["crop.png"])
    assert downloaded(tab) == ["mirrored.jpg", "small.jpg"]

    tab.press("Look closely at mirrored.jpg")
    expect(tab.dialog.locator(".name")).to_have_text(["cat.png", "mirrored.jpg"])
    tab.press("Keep this one", "Close")
    expect(tab.page).not_to_have_url(re.compile("compare="))
    tab.follow("Search")
    tab.shows("Library")
    tab.follow("Duplicates")
    tab.page.reload()
    expect(tab(".keeper .name")).to_have_text("mirrored.jpg")
    assert downloaded(tab) == ["cat.png", "small.jpg"]
    tab.page.get_by_label("Keep all").check()
    expect(tab.button("Download the list")).to_be_disabled()


@only_once
def test_the_list_holds_no_unverified_copy_and_never_the_last_one(visit, tmp_path):
    for name, seed in (("a", 1), ("b", 2)):
        Image.fromarray(photo(seed)).save(tmp_path / f"{name}.png")
        shutil.copy(tmp_path / f"{name}.png", tmp_path / f"{name} copy.png")
    with Collection.open(tmp_path / "db") as rows, serving(rows) as server:
        rows.add(sorted(tmp_path.glob("*.png")))
        rows.add([photo(3), photo(3)], ids=["no file", "no file either"])
        tab = visit("view=duplicates", server=server)
        tab.press("Find")
        expect(tab(".group")).to_have_count(3)
        expect(tab(".group").filter(has_text="no file either")).to_contain_text("Not verified")
        assert downloaded(tab) == ["a copy.png", "b copy.png"]
        (tmp_path / "a.png").unlink()
        assert downloaded(tab) == ["b copy.png"]
        expect(tab(".group")).to_have_count(2)


# The API page


@only_once
def test_the_api_page_signs_in_and_runs_an_example(visit, url):
    tab = visit(token=None, server=f"{url}docs")
    tab.press("Authorize")
    tab(".modal-ux input").fill(TOKEN)
    tab.press("Apply credentials", "Close")
    tab("[data-path='/api/search']").click()
    tab.press("Execute")
    expect(tab(".live-responses-table")).to_contain_text("touching.png")
