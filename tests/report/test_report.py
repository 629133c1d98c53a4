"""The report, read in headless Chromium."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from PIL import Image

import synthetic
import toys
from browsing import lines, opened
from hprofile import report
from hprofile.analyses.outputs import make_table
from hprofile.plots import images
from hprofile.report import embedding, findings, frames, tables
from hprofile.stats.results import Results
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile

MARKUP = "</script><img src=x onerror='window.ran=1'><b>{{ 1 }}</b> &amp;"
METHODS = ["lrp", "gradient"]


def attention(agent, method, progress):
    """Differs with everything that a selector can change."""
    return (
        1
        + np.arange(49) * progress * (1 + agent.seed)
        + 5 * (np.arange(49) == (agent.environment == "v2") + 2 * (method != "lrp"))
    )


def score(agent, progress):
    return 10 * progress * (1 + agent.seed)


def spot(agent, method, index):
    """The (y, x) of a map's peak."""
    return 4 * agent.seed + 2 * (method != "lrp") + (agent.environment == "v2"), index


def places(agent):
    """The (y, x) of B1 and B2. Odd seeds have them exchanged in the same pixels, as with exchanged colours."""
    return [(0.5, 0.0), (0.25, 0.95)][:: -1 if agent.seed else 1]


def made(folder, values, **options):
    """A study's config and files, with previews."""
    results = synthetic.study(folder, values, **{"attention": attention, "score": score} | options)
    files, dims = {"trajectories": results.files["trajectories"], "previews": []}, ("step", "sample", "y", "x")
    for agent in results.study.agents():
        steps = results.config.algorithms[agent.algorithm].grid()
        for method in results.study.methods:
            maps = np.random.default_rng(0).uniform(0, 0.5, (len(steps), 2, 84, 84))
            for index in range(len(steps)):
                maps[index, :, *spot(agent, method, index)] = 1
            variables = {
                "saliency": (dims, maps),
                "picture": ((*dims, "channel"), np.full((*maps.shape, 3), 100, np.uint8)),
            }
            if agent.environment == "v1":  # the others' are as an earlier release wrote them
                variables["place"] = ("step", "sample", "object", "axis"), np.tile(places(agent), (len(steps), 2, 1, 1))
                variables["object"] = ["B1", "B2"]
            files["previews"].append(ResultFile(folder / f"previews/{agent}/{method}.nc", agent, method))
            write_netcdf(
                with_header(xr.Dataset(variables, {"step": steps}), "previews", {}), files["previews"][-1].path
            )
    return results.config.plain(), files


def changed(study, folder, change):
    """The same study with other trajectories, and no other file."""
    write_netcdf(change(Results(*study).trajectories.copy(deep=True)), folder / "changed.nc")
    return study[0], {"trajectories": [ResultFile(folder / "changed.nc")]}


@pytest.fixture(scope="module")
def pong(tmp_path_factory):
    folder, values = tmp_path_factory.mktemp("pong"), toys.config(methods=METHODS, primary="reward")
    values["algorithms"]["a2c"]["checkpoints"] = {"count": 5}
    values["studies"]["pong"]["comparisons"]["ball"] = {"test": "ttest", "by": "environment", "object": "B2"}
    config, files = made(folder, values)
    for table in ("learning", "anosim", "ttest"):
        make_table(table, Results(config, files), folder / f"{table}.csv")
        files[f"{table}.csv"] = [ResultFile(folder / f"{table}.csv")]
    files["figures"] = [ResultFile(folder / "scores.png")]
    Image.fromarray(np.random.default_rng(0).integers(120, 136, (300, 400, 3), np.uint8)).save(folder / "scores.png")
    return config, files


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    folder, values = tmp_path_factory.mktemp("arm"), toys.config(environments="arm", comparisons={})
    values["environments"] = {"arm": "hprofile/ChoiceReaction-v0"}
    grid = {"count": 4, "spacing": "geometric", "first": 10}
    values["algorithms"]["a2c"] |= {"network": "visuomotor", "checkpoints": grid}
    return changed(made(folder, values), folder, lambda data: data.assign(success=data["score"] / 40))


def alone(data):
    unscored = dict.fromkeys(["score", "score_error", "cut_off"], data["score"] * np.nan)
    return data.assign(unscored).isel(agent=[0], step=[3])


def ragged(data):
    """v2 has only seed 1 and starts late. Seed 0 of v1 lacks a profile at step 80, and all lack a score at 120."""
    data = data.isel(agent=[0, 1, 3])
    data["profiled"][2, :2] = False
    data["score"][:, 3] = data["score"][2, :2] = data["share"][2, :, :2] = data["share"][0, :, 2] = np.nan
    return data


def uneven(data):
    """v1's seeds start far apart in B1, and no agent has shares at step 80."""
    data["share"][0, :, 0, 0] = 0.1
    data["share"][1, :, 0, 0] = 0.7
    data["share"][:, :, 2] = np.nan
    return data


@pytest.fixture(scope="module")
def studies(tmp_path_factory, pong, arm):
    values = toys.config(environments="cart", comparisons={})
    values["environments"] = {"cart": {"id": "CartPole-v1", "objects": {MARKUP: [0, 1], "__proto__": [2, 3]}}}
    values["algorithms"]["a2c"]["network"] = "mlp"
    others = {each.__name__: changed(pong, tmp_path_factory.mktemp("other"), each) for each in (alone, ragged, uneven)}
    return {"pong": pong, "arm": arm, MARKUP: made(tmp_path_factory.mktemp("cart"), values), **others}


@pytest.fixture(scope="module")
def show(browser, studies, tmp_path_factory):
    """Turns to a study's first group, seed and method, at its last step. Loading plotly.js once saves time."""
    path = tmp_path_factory.mktemp("report") / "index.html"
    report.write_report(MARKUP, MARKUP, {name: (MARKUP, *study) for name, study in studies.items()}, path)

    def turn_to(study):
        page.select_option("#study", study)
        for selector in filter(page.is_enabled, ["#group", "#seed", "#method", "#measure"]):
            page.select_option(selector, index=0)
        if page.is_enabled("#step"):
            page.press("#step", "Home")
            page.press("#step", "End")
        return page

    with opened(browser, path) as page:
        yield turn_to


def bars(page):
    return dict(
        zip(page.locator(".bar .name").all_inner_texts(), page.locator(".bar .value").all_inner_texts(), strict=True)
    )


def expected_bars(share):
    share = 100 * share.to_pandas()
    if share.ndim == 1:
        return {name: f"{value:.1f}%" for name, value in share.items()}
    return {name: f"{values.mean():.1f} ± {values.std():.1f}%" for name, values in share.items()}


def decoded(uri):
    return np.array(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).convert("RGBA"))


def peak(page):
    return np.unravel_index(decoded(page.locator(".map").first.get_attribute("src"))[..., 3].argmax(), (84, 84))


def test_score_shares_and_saliency_follow_the_slider_and_the_selectors(show, pong):
    page, results = show("pong"), Results(*pong)
    share = results.trajectories["share"]
    assert page.inner_text("#step-text") == "Step 160" and page.inner_text("#score-text") == "Return: 15 ± 7.07"
    assert bars(page) == expected_bars(share[:2, 0, -1])
    for agent, method, index in zip(results.study.agents(), [*METHODS, *METHODS[::-1]], [1, 3, 0, 2], strict=True):
        for selector, value in {"#group": agent.environment, "#seed": str(agent.seed), "#method": method}.items():
            page.select_option(selector, value)
        page.fill("#step", str(index))
        mine = share.sel({"agent": str(agent), "method": method})
        assert page.inner_text("#step-text") == f"Step {40 * index}"
        assert page.inner_text("#score-text") == f"Return: {score(agent, index / 4):g}"
        assert bars(page) == expected_bars(mine[index]) and peak(page) == spot(agent, method, index)
        np.testing.assert_allclose([y for _, y in lines(page, "share-plot")], mine.T, atol=5e-4)
    page.select_option("#seed", "mean")
    assert page.inner_text("#step-text") == "Step 80" and bars(page) == expected_bars(share[2:, 0, 2])
    assert page.inner_text("#frames-text") == "Seed 0 at step 80." and not page.locator(".thinned").count()


def test_dragging_over_a_chart_the_keys_and_play_move_along_training(show):
    page = show("pong")
    page.locator("#score-plot").scroll_into_view_if_needed()
    points = [point.bounding_box() for point in page.locator("#score-plot .point").all()]
    page.mouse.move(points[3]["x"], points[3]["y"])
    page.mouse.down()
    page.mouse.move(points[1]["x"] + 20, points[1]["y"], steps=2)
    page.mouse.up()
    assert page.inner_text("#step-text") == "Step 40"
    assert page.locator(".cursor").first.bounding_box()["x"] == pytest.approx(points[1]["x"] + 2, abs=1.5)
    page.press("#step", "ArrowRight")
    assert page.inner_text("#step-text") == "Step 80"
    page.click("#play")
    page.wait_for_selector("#play:text('Play')")
    assert page.inner_text("#step-text") == "Step 160"


def test_the_arm_has_levels_and_a_task_measure_and_each_study_its_own_text(show, arm):
    page, share = show("pong"), Results(*arm).trajectories["share"][:, 0, -1]
    text = page.inner_text(".study:visible")
    assert "Primary test, v1 vs v2" in text and "cannot reach 0.05" in text and not page.is_visible("#level")
    page.select_option("#study", "arm")
    assert bars(page) == expected_bars(share.groupby("object_group").sum())
    page.select_option("#level", "objects")
    assert bars(page) == expected_bars(share) and len(lines(page, "share-plot")) == 49
    assert page.locator("#share-plot .xtick text").all_text_contents() == ["0", "10", "100"]
    page.select_option("#measure", "success")
    assert page.inner_text("#score-text") == "Success: 0.375 ± 0.177" and not page.is_visible("#frames-panel")
    text = page.inner_text(".study:visible")
    assert "the mean success went from 0 untrained to 0.375 at step 160" in text and "Primary test" not in text
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_users_text_stays_text_and_vectors_need_no_frames(show):
    page = show(MARKUP)
    assert list(bars(page)) == [MARKUP, "__proto__"] and not page.is_visible("#frames-panel")
    assert page.locator(".description:visible, .lead h2:visible").all_inner_texts() == [MARKUP] * 3
    assert MARKUP in page.inner_text(".objects:visible")
    page.locator("#share-plot .point").first.hover(force=True)
    assert MARKUP in page.locator(".hovertext").text_content()
    assert page.evaluate("window.ran") is None and "{{ 1 }}" not in page.locator("b").all_inner_texts()


def test_one_checkpoint_of_one_agent_without_scores(show, studies):
    page, study = show("alone"), studies["alone"]
    assert (
        page.inner_text("#step-text") == "Step 120"
        and page.is_disabled("#step")
        and not page.is_visible("#score-panel")
        and not page.is_visible("#share-plot")
    )
    assert bars(page) == expected_bars(Results(*study).trajectories["share"][0, 0, 0])
    assert "at step 120" in page.inner_text("#bars-text")
    text = page.inner_text(".study:visible")
    assert "There is no return for 1 of 1 agent" in text and "nan" not in text + page.inner_text(".lead:visible")


def test_groups_with_their_own_steps_and_seeds_and_with_gaps(show, studies):
    page, share = show("ragged"), Results(*studies["ragged"]).trajectories["share"]
    page.fill("#step", "2")
    assert bars(page) == expected_bars(share[1, 0, 2]) and "1 of 2 agents" in page.inner_text("#bars-text")
    page.select_option("#seed", "0")
    assert set(bars(page).values()) == {"undefined"}
    page.fill("#step", "3")
    assert page.inner_text("#score-text") == "Return: 5 at step 80, the nearest that has one"
    page.fill("#step", "0")
    page.select_option("#group", "v2")
    assert page.locator("#seed option").all_inner_texts() == ["1"] and page.inner_text("#step-text") == "Step 80"
    assert "v2: the mean return went from 10 at step 80 to 20 at step 160." in page.inner_text(
        ".findings:visible"
    ).split("\n")
    assert "For 1 of 3 agents there is no untrained" in page.inner_text(".limits:visible")


def test_a_page_that_is_too_large_is_thinned_and_says_how(browser, pong, tmp_path, monkeypatch):
    path = tmp_path / "index.html"
    monkeypatch.setattr(report, "CURVES", 2200)
    monkeypatch.setattr(report, "FRAMES", 50_000)
    report.write_report("test", "", {"pong": ("", *pong)}, path)
    monkeypatch.setattr(report, "PAGE", path.stat().st_size - 100_000)
    report.write_report("test", "", {"pong": ("", *pong)}, path)
    assert path.stat().st_size <= report.PAGE
    with opened(browser, path) as page:
        assert page.locator(".thinned li").all_inner_texts() == [
            "The explorer's curves keep 3 of up to 5 checkpoints, the first and the last among them.",
            "The saliency maps keep each group's first seed; one of 2 samples; 2 to 3 of up to 5 checkpoints.",
            "1 of 1 figures are compressed, with some loss of detail.",
        ]
        assert page.inner_text("#frames-text") == "Seed 0 at step 160."
        page.fill("#step", "1")
        assert page.inner_text("#frames-text") == "Seed 0 at step 0, the nearest on this page." and peak(page) == (0, 0)
        page.select_option("#seed", "1")
        assert not page.locator(".map").count() and "no maps of seed 1" in page.inner_text("#frames-text")


def test_the_browsers_overlay_is_the_figures():
    saliency = np.random.default_rng(0).random((9, 9)) ** 3
    layer, picture = decoded(frames._layer(saliency)) / 255, np.full((9, 9, 3), 200, np.uint8)
    laid = layer[..., 3:] * layer[..., :3] + (1 - layer[..., 3:]) * images.DIMMED * picture / 255
    np.testing.assert_allclose(laid, images.with_saliency(picture, saliency), atol=0.06)


def test_portions_go_first_to_those_that_want_little():
    assert embedding.portions([100, 1, 50], 31) == pytest.approx([15, 31 / 3, 15])


def test_verdicts_carry_their_numbers_and_caveats(pong):
    results = Results(*pong)
    row = results.table("ttest").iloc[0]
    sentence = next(each for each in findings.every_test(results) if "share of B2" in each)
    assert f"{row.mean_a:.1%} against {row.mean_b:.1%}" in sentence and f"p = {row.p:.2g}" in sentence
    assert sentence.endswith(row.note) and ("the groups differ" in sentence) == (row.p_holm <= 0.05)
    assert f"Welch's p = {row.welch_p:.2g}" in sentence and sentence.removeprefix("Secondary test, ") in findings.tests(
        results
    )


@pytest.fixture(scope="module")
def page_of_pong(pong, tmp_path_factory):
    path = tmp_path_factory.mktemp("one") / "index.html"
    report.write_report("test", "", {"pong": ("", *pong)}, path)
    return path


def test_the_page_says_what_was_compared_and_gives_each_share_its_baselines(browser, page_of_pong):
    with opened(browser, page_of_pong) as page:
        lead = page.inner_text(".lead")
        assert "trained by A2C for 160 steps in hprofile/DualPong-v0" in lead and "The game's two balls." in lead
        assert "Layer-wise relevance propagation" in lead and "% untrained, " in page.inner_text(".summary")
        assert page.locator(".objects").first.locator("th").all_inner_texts()[1:3] == ["Share by lrp", "untrained"]
        assert all("of the area" in text for text in page.locator(".baselines").all_inner_texts())
        assert [name for name, _ in lines(page, "groups-plot")] == ["v1", "v2"]
        assert yaml.safe_load(page.text_content("pre"))["algorithms"]["a2c"]["steps"] == 160
        page.click("nav a:text('Settings')")
        assert 0 <= page.locator("#settings-1").bounding_box()["y"] < 720


def test_a_view_survives_play_pause_and_a_reload(show):
    page = show("ragged")
    for selector, value in {"#seed": "1", "#method": "gradient"}.items():
        page.select_option(selector, value)
    page.click(".bar:has-text('B2')")
    # In one go, since a busy machine would let it play to the end before a second click.
    page.evaluate("() => { $('play').click(); goTo(3); $('play').click(); }")
    before = page.inner_text("#explorer")
    assert page.inner_text("#step-text") == "Step 120"
    page.reload()
    assert page.inner_text("#explorer") == before and "B2" in page.inner_text(".bar[aria-pressed=true]")
    assert page.input_value("#study") == "ragged"
    page.click(".bar:has-text('B2')")


def test_a_link_opens_its_view_in_the_same_tab_and_back_returns(show):
    page = show("arm")
    before = page.inner_text("#explorer")
    page.click("#play")
    page.goto(page.url.partition("#")[0] + "#study=pong&group=v2&seed=1&method=gradient&step=40&overlay=off")
    page.wait_for_selector("#step-text:text-is('Step 40')")
    chosen = [page.input_value(f"#{name}") for name in ("study", "group", "seed", "method")]
    assert chosen == ["pong", "v2", "1", "gradient"] and page.inner_text("#play") == "Play"
    assert page.locator(".map").first.is_hidden()
    page.go_back()
    page.wait_for_selector(".lead[data-name=arm]")
    page.press("#step", "End")
    assert page.inner_text("#explorer") == before and page.is_checked("#overlay")
    page.goto(page.url.partition("#")[0] + "#limits-5")  # a link of the contents, copied
    page.wait_for_selector("#limits-5:focus")
    assert page.input_value("#study") == "ragged"


def test_the_contents_take_the_focus_along_and_back_returns(show):
    page = show("pong")
    page.select_option("#group", "v2")
    link = page.locator("nav:visible a", has_text="Tables")
    link.press("Enter")
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "learning.csv"
    page.go_back()
    page.wait_for_selector("nav a:text('Tables'):focus")
    assert 0 <= link.bounding_box()["y"] < 720 and page.input_value("#group") == "v2"


def test_a_seed_has_its_own_untrained_share(show):
    page = show("uneven")
    for seed, share in {"mean": "40.0%", "0": "10.0%", "1": "70.0%"}.items():
        page.select_option("#seed", seed)
        assert page.locator(".baselines").first.inner_text() == f"{share} untrained, 4.8% of the area"


def test_objects_are_named_where_they_are_in_each_seeds_picture(show, pong):
    page = show("pong")
    for agent in Results(*pong).study.agents(["v1"]):
        page.select_option("#seed", str(agent.seed))
        frame = page.locator(".frame").first
        picture = frame.bounding_box()
        for name, (y, x) in zip(["B1", "B2"], places(agent), strict=True):
            box = frame.get_by_text(name).bounding_box()
            assert box["y"] + box["height"] == pytest.approx(picture["y"] + y * picture["height"], abs=1)
            assert picture["x"] - 1 <= box["x"] <= picture["x"] + x * picture["width"] + 1
            assert picture["x"] + x * picture["width"] <= box["x"] + box["width"] <= picture["x"] + picture["width"]
    page.select_option("#group", "v2")
    assert page.locator(".picture").count() == 2 and not page.locator(".label").count()


def test_a_tick_is_labelled_with_its_value(show):
    page = show("pong")
    page.evaluate("async () => { await Plotly.relayout('share-plot', {'yaxis.dtick': 0.025}) }")
    assert page.locator("#share-plot .ytick text").all_text_contents()[:4] == ["0%", "2.5%", "5%", "7.5%"]


def test_a_band_breaks_at_an_undefined_share_and_is_not_cut_at_zero(show):
    page = show("uneven")
    bands = page.evaluate("$('share-plot').data.filter(trace => trace.fill).map(({x, y}) => ({x, y}))")
    assert {tuple(sorted(set(band["x"]))) for band in bands} == {(0, 40), (120, 160)}
    assert page.evaluate("$('share-plot').layout.yaxis.range[0]") <= min(min(band["y"]) for band in bands) < 0


def test_a_control_without_shares_is_said_to_be_untested(pong, tmp_path):
    def change(data):
        data["share"][:, :, 0] = np.nan
        return data

    config, files = changed(pong, tmp_path, change)
    for table in ("anosim", "ttest"):
        make_table(table, Results(config, files), tmp_path / f"{table}.csv")
        files[f"{table}.csv"] = [ResultFile(tmp_path / f"{table}.csv")]
    text = " ".join(findings.tests(Results(config, files)))
    assert "Its negative control, before training: could not be tested. A group has fewer than two" in text
    assert "4 of 4 negative controls could not be tested, by lrp and gradient." in text


def test_a_table_is_keyed_by_the_columns_that_tell_its_rows_apart():
    table = pd.DataFrame({"agent": "a", "step": [0, 0, 9, 9], "rho": [0.1, 0.2, 0.3, 1e-5], "method": [*"xyxy"]})
    columns, rows = tables.as_text(table.assign(note=["", "few", "many", "none"]))
    assert columns == ["step · method", "agent", "rho", "note"] and rows[3] == ["9 · y", "a", "1e-05", "none"]
    assert tables.as_text(table.head(0))[1] == [] and tables.key_columns(table[["rho"]]) == ["rho"]


def test_a_wide_table_keeps_its_keys_in_view(show):
    page = show("pong")
    table = page.locator(".table:visible", has_text="ttest.csv")
    page.set_viewport_size({"width": 360, "height": 700})
    table.evaluate("table => { table.open = true; table.lastElementChild.scrollLeft = 900 }")
    keys = table.locator("td:first-child")
    assert keys.all_inner_texts() == [f"{role} · {method}" for method in METHODS for role in ("secondary", "control")]
    assert all(0 <= key.bounding_box()["x"] < 30 and key.bounding_box()["width"] < 180 for key in keys.all())
    table.evaluate("table => table.open = false")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_focus_hover_and_selection_look_different(browser, page_of_pong):
    look = "bar => ['backgroundColor', 'outlineStyle', 'fontWeight'].map(key => getComputedStyle(bar)[key]).join()"
    with opened(browser, page_of_pong) as page:
        selected, focused, hovered, plain = page.locator(".bar").all()[:4]
        selected.click()
        page.keyboard.press("Tab")
        hovered.hover()
        assert len({bar.evaluate(look) for bar in (selected, focused, hovered, plain)}) == 4


def test_on_a_phone(browser, page_of_pong):
    with opened(browser, page_of_pong, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as page:
        touch = page.context.new_cdp_session(page)

        def swipe(across, down):
            page.locator("#share-plot").scroll_into_view_if_needed()
            box = page.locator("#share-plot").bounding_box()
            points = [{"x": box["x"] + 200 + across * i, "y": box["y"] + 150 + down * i} for i in range(8)]
            for index, point in enumerate([*points, None]):
                kind = "touchEnd" if point is None else "touchMove" if index else "touchStart"
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point] if point else []})
            return page.inner_text("#step-text")

        assert swipe(-20, 0) == "Step 0" and swipe(1, -15) == "Step 0"
        page.locator(".zoom").dispatch_event("click")
        page.locator(".zoom img").evaluate("image => { image.loading = 'eager'; return image.decode() }")
        assert page.locator(".zoom img").bounding_box()["width"] == 400
        page.locator(".table").last.evaluate("table => { table.open = true; table.lastElementChild.scrollLeft = 500 }")
        assert 0 <= page.locator(".table").last.locator("td").first.bounding_box()["x"] < 30
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_long_table_can_be_had_whole(browser, pong, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_ROWS", 2)
    report.write_report("test", "", {"pong": ("", *pong)}, tmp_path / "index.html")
    with opened(browser, tmp_path / "index.html") as page:
        page.click("summary:text('learning.csv')")
        assert page.locator(".table[open] td:first-child").all_inner_texts() == ["v1/a2c/seed_0", "v1/a2c/seed_1"]
        assert "the first 2 rows. Download all 4" in page.inner_text(".table[open]")
        with page.expect_download() as download:
            page.click(".table[open] a")
        assert download.value.path().read_bytes() == pong[1]["learning.csv"][0].path.read_bytes()
