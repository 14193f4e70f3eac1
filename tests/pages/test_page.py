"""The labelling page in real browsers."""

from urllib.parse import urlsplit

import pytest
from numpy.testing import assert_allclose

from facepin import Scheme

from .page import wait_for

EYE, NOSE = [130, 130], [150, 150]  # as proposed in a.png and c.png
SMALL, LARGE = [20, 20, 120, 120], [180, 60, 380, 260]  # the faces of b.png; LARGE comes first
NEW = Scheme.from_dict(["nose_tip", "<b>x</b>", "ear"])


def is_confirmed(face):
    return "model_labelled" not in face


def test_correct_confirm_and_undo(serve, visit, saved):
    page = visit(serve())
    page.shows("name", "c.png")
    page.drag(NOSE, [155.2, 146.6])
    (face,) = saved()["c.png"]
    assert_allclose(face["landmarks"][2], [155.2, 146.6], atol=0.3)
    assert face["model_labelled"]
    page.press("Control+z", "ArrowRight", "Shift+ArrowUp")
    assert saved()["c.png"][0]["landmarks"][2] == [151, 149.9]
    page.press("h")
    assert saved()["c.png"][0]["landmarks"][2] is None
    page.press("Enter")
    page.shows("name", "a.png")
    page.shows("progress", "1 of 4 photos done")
    assert set(saved()["c.png"][0]) == {"box", "landmarks", "hidden"}
    page.press("Control+z")
    page.shows("name", "c.png")
    assert saved()["c.png"][0]["model_labelled"]
    page.press("Control+Shift+z")
    page.visit(page.tab.evaluate("location.href"))
    page.shows("state", "Confirmed")
    page.press(".", ".", "h")
    assert saved()["c.png"][0]["landmarks"][2] == [151, 149.9]


def test_zoom_pan_and_a_double_click_in_the_magnifier(serve, visit, saved):
    page = visit(serve())
    page.click(NOSE)
    before, eye = page.spot(NOSE), page.spot(EYE)
    page.tab.wheel(before, -300)
    assert wait_for(lambda: page.spot(EYE)[0] < eye[0] - 30)
    assert_allclose(page.spot(NOSE), before, atol=1.5)
    page.drag([160, 150], [165, 150])
    assert page.spot(NOSE)[0] > before[0] + 20
    x, y = page.middle("#magnifier")
    pixel = 3 * (page.spot([1, 0])[0] - page.spot([0, 0])[0])
    page.mouse((x + 40, y), "down", "up", "down", "up")
    assert saved()["c.png"][0]["landmarks"][2][0] == pytest.approx(150 + 40 / pixel, abs=0.1)


def test_faces_are_added_and_deleted_and_photos_are_passed(serve, visit, saved):
    page = visit(serve())
    page.press("n", "n", "p")
    page.shows("name", "a.png")
    page.press("n", "Delete")
    assert [face["box"] for face in saved()["b.png"]] == [SMALL]
    page.press("n", "a")
    page.drag([50, 50], [150, 150])
    (face,) = saved()["d.png"]
    assert_allclose(face["landmarks"][2], [100, 100], atol=10)
    page.drag(face["box"][2:], [160, 165])
    assert_allclose(saved()["d.png"][0]["box"], [50, 50, 160, 165], atol=1)
    page.press("Delete", *["Enter"] * 4)
    assert page.is_open("finished")
    assert saved()["d.png"] == []


def test_the_view_follows_the_selection_and_nothing_is_done_unseen(serve, visit, saved):
    page = visit(serve())
    page.open("b.png")
    page.press("Delete", "Control+z")
    assert page.sees(LARGE[:2], LARGE[2:])
    page.press("k")
    assert page.sees(SMALL[:2], SMALL[2:])
    for key in ("r", "Enter", "Delete"):
        canvas = page.rectangle("#canvas")
        page.mouse((canvas["left"] + 5, 300), "down", (canvas["right"] - 5, 300), "up")
        assert not page.sees([70, 70])
        page.press(key)
        assert page.sees(SMALL[:2], SMALL[2:])
    assert [is_confirmed(face) for face in saved()["b.png"]] == [False, False]


@pytest.mark.parametrize(("button", "left"), [("#confirm", [False, True]), ("#remove", [False])])
def test_a_double_click_on_a_button_acts_on_one_face(serve, visit, saved, button, left):
    page = visit(serve())
    page.open("b.png")
    page.click(button, times=2)
    assert [is_confirmed(face) for face in saved()["b.png"]] == left


def test_a_double_click_moves_a_point_only_within_its_own_unconfirmed_face(serve, visit, saved):
    page = visit(serve())
    page.open("b.png")
    page.press("0")
    page.click([80, 250], times=2)
    page.click([100, 40], times=2)
    page.shows("state", "Face 1 of 2")
    assert saved() == {}
    page.click([40, 100], times=2)
    assert_allclose(saved()["b.png"][0]["landmarks"][0], [40, 100], atol=0.5)
    page.press("Enter", "j")
    before = saved()
    page.click([100, 100], times=2)
    assert saved() == before


def test_a_slip_a_pinch_and_a_cancelled_drag_change_nothing(serve, visit, saved):
    page = visit(serve())
    page.press("h")
    before = saved()
    for x, y in map(page.spot, (EYE, NOSE, [100, 150], [200, 200])):
        page.mouse((x, y), "down", (x + 2, y + 1), "up")
    x, y = page.spot(NOSE)
    page.tab.mouse((x, y), "down", (x + 40, y))
    page.tab.press("Escape")
    page.mouse((x + 50, y), "up")
    scale = x - page.spot(EYE)[0]
    page.tab.touch([(x, y)], [(x - 20, y)], [(x - 20, y), (x + 60, y)], [(x - 80, y), (x + 120, y)])
    assert wait_for(lambda: page.spot(NOSE)[0] - page.spot(EYE)[0] > 2 * scale)
    page.settle()
    assert saved() == before


def test_a_box_keeps_a_size_and_stays_on_the_photo(serve, visit, saved):
    page = visit(serve())
    page.press("0", "-", "-", "-")
    page.mouse(*[page.spot([200, 200]), "down"], *map(page.spot, ([160, 160], [100, 100])), "up")
    assert_allclose(saved()["c.png"][0]["box"], [100, 100, 160, 160], atol=2)
    before = saved()
    page.press("a")
    page.drag([-150, 50], [-50, 150])
    page.press("Escape")
    page.drag([130, 100], [130, -200])
    assert saved() == before


def test_a_new_scheme_is_placed_once_and_names_stay_text(photos, serve, visit, saved):
    (photos / "b.png").rename(photos / "<i>b.png")
    page = visit(serve(scheme=NEW))
    page.shows("name", "<i>b.png")  # it has the largest face
    page.press("Enter")  # refused: two points are not placed
    page.drag([280, 160], [280, 170])
    page.shows("hint", "Click where <b>x</b> is")
    page.click([200, 200])
    page.press("Backspace", "Backspace")
    page.shows("hint", "Click where <b>x</b> is")
    page.click([280, 80])
    page.press("h", "Enter")
    small, large = saved()["<i>b.png"]
    assert is_confirmed(large)
    assert_allclose(small["landmarks"][:2], [[70, 70], [70, 30]], atol=0.5)
    assert not is_confirmed(small)
    assert page.tab.evaluate("document.querySelectorAll('b, i').length") == 0


def test_a_click_that_places_a_point_may_fall_on_a_neighbour(paint, serve, visit, saved):
    paint("b.png", (20, 20, 200, 250), (225, 100, 60, 250))
    page = visit(serve(scheme=NEW))
    page.click([255, 130])  # the neighbour's nose
    page.shows("hint", "Click where ear is")
    own, neighbour = saved()["b.png"]
    assert_allclose(own["landmarks"][1], [255, 130], atol=0.6)
    assert neighbour["landmarks"][1] is None


def test_proposing_again_keeps_hand_work_and_says_so(serve, visit, saved):
    page = visit(serve())
    page.open("b.png")
    page.press("ArrowRight", "r")
    page.shows("notice", "Proposed 1 face again. Kept 1")
    assert saved()["b.png"][1]["landmarks"][0] == [241, 120]


def test_two_tabs_edits_to_different_faces_merge_and_undo_apart(serve, visit, saved):
    server = serve()
    first, second = visit(server), visit(server)
    first.open("b.png")
    second.open("b.png")
    first.press("Enter")
    second.press("j", "ArrowDown")
    second.shows("notice", "Both changes are kept")
    small, large = saved()["b.png"]
    assert (small["landmarks"][0], is_confirmed(large)) == ([50, 51], True)
    second.press("Control+z")
    small, large = saved()["b.png"]
    assert (small["landmarks"][0], is_confirmed(large)) == ([50, 50], True)


@pytest.mark.parametrize("choice", ["theirs", "mine"])
def test_two_tabs_edits_to_one_face_need_a_choice_that_can_be_undone(serve, visit, saved, choice):
    eyes = {"theirs": [131, 130], "mine": [130, 131]}
    server = serve()
    first, second = visit(server), visit(server)
    first.press("ArrowRight")
    second.press("ArrowDown", "Enter", "Escape")
    assert wait_for(lambda: second.is_open("conflict"))
    assert saved()["c.png"][0]["landmarks"][0] == eyes["theirs"]
    second.click(f"button[value={choice}]")
    second.shows("saved", "Saved")
    assert saved()["c.png"][0]["landmarks"][0] == eyes.pop(choice)
    second.press("Control+z")
    assert [saved()["c.png"][0]["landmarks"][0]] == list(eyes.values())


def test_a_restart_opens_the_half_corrected_face(serve, visit):
    server = serve()
    page = visit(server)
    page.open("b.png")
    page.press("j", "ArrowRight")
    server.finish()
    page.visit(serve().address)
    page.shows("name", "b.png")
    page.shows("state", "Face 1 of 2: Not yet confirmed")
    page.shows("photos", "b.pngstarted")


def test_work_goes_on_while_the_server_is_away(serve, visit, saved):
    server = serve()
    page = visit(server)
    server.finish()
    page.press("n")
    page.shows("problem", "not running")
    page.press("ArrowRight", "Enter", "n", "ArrowDown")
    page.shows("problem", "Not saved")
    page.shows("points", "131.0, 131.0")
    serve(port=urlsplit(server.address).port)
    page.shows("saved", "Saved")
    assert page.element("#problem", "hidden")
    (face,) = saved()["c.png"]
    assert (face["landmarks"][0], is_confirmed(face)) == ([131, 131], True)


def test_photos_may_go_and_come_and_be_unreadable(photos, paint, serve, visit, saved):
    page = visit(serve())
    (photos / "c.png").unlink()
    page.press("ArrowRight", "n")
    assert saved()["c.png"][0]["landmarks"][0] == [131, 130]
    page.shows("name", "a.png")
    paint("new.png", (10, 10, 50, 140))
    (photos / "notes.png").write_text("no picture")
    page.shows("photos", "new.png55% sure")
    page.shows("photos", "notes.pngunreadable")
    page.open("notes.png")
    page.press("Enter")
    page.shows("progress", "1 of 5 photos done")


def test_enter_opens_what_a_search_found_and_then_confirms(serve, visit, saved):
    page = visit(serve())
    page.click("#search")
    page.press(" ", "b", ".", "Enter")
    page.shows("name", "b.png")
    page.press("Enter", "Enter")
    assert all(map(is_confirmed, saved()["b.png"]))
    page.shows("name", "c.png")


@pytest.mark.parametrize("size", [(900, 600), (600, 700), (500, 600), (1280, 500)])
def test_a_small_window_leaves_room_for_the_photo(paint, serve, visit, size):
    crowd = [(10 + 48 * (i % 8), 10 + 48 * (i // 8), 40, 140) for i in range(40)]
    paint("crowd.png", *crowd)
    page = visit(serve())
    page.tab.resize(*size)
    page.press("j")
    canvas = page.rectangle("#canvas")
    assert canvas["width"] > 0.55 * size[0]
    assert canvas["height"] > 0.4 * size[1]
    assert page.rectangle("#hint")["bottom"] <= canvas["top"]
    for control in ("#confirm", "#faces :last-child", "#help"):
        x, y = page.middle(control)
        assert page.tab.evaluate(
            f"document.elementFromPoint({x}, {y}).closest({control!r}) !== null"
        )
