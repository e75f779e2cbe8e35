//! The HTML report in a real browser, in light and in dark.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::support::files::fixture;
use crate::support::process::Launch;
use crate::support::unkind::{Turn, unkind};

/// What `fixtures/inspect.html` finds in the report.
#[derive(Debug, Deserialize)]
struct Findings {
    title: String,
    about: String,
    /// The background's, from 0 to 1.
    brightness: f64,
    least_contrast: f64,
    is_too_wide: bool,
    fetched: usize,
    dead_links: Vec<String>,
    drawn: Vec<String>,
    shows_moment: bool,
    shows_logs: bool,
    used: Used,
}

/// What it finds by zooming, searching and comparing. Spans are in seconds.
#[derive(Debug, Deserialize)]
struct Used {
    whole: (f64, f64),
    left_half: (f64, f64),
    /// That half, dragged by a quarter of its length.
    moved: (f64, f64),
    /// The wheel alone, then with Ctrl at the left edge, then sideways.
    scrolled: (f64, f64),
    wheeled_in: (f64, f64),
    wheeled_aside: (f64, f64),
    /// How much of the drawing a step fills after a click on it.
    clicked_share: f64,
    stretch: f64,
    is_finer: bool,
    lines: usize,
    lines_when_close: usize,
    found: usize,
    not_found: usize,
    labels: Vec<String>,
    /// In pixels, between the first steps of two runs.
    misalignment: f64,
    is_below: bool,
}

fn assert_usable(used: &Used) {
    let (start, length) = (used.whole.0, used.whole.1 - used.whole.0);
    let is_at = |(from, to): (f64, f64), share: f64| {
        (from - start - share * length).abs() < 0.2 && (to - from - length / 2.0).abs() < 0.2
    };
    assert!(is_at(used.left_half, 0.0) && is_at(used.moved, 0.125), "{used:#?}");
    assert!(is_at(used.wheeled_in, 0.0) && is_at(used.wheeled_aside, 0.125), "{used:#?}");
    assert!(used.scrolled == used.whole && (used.clicked_share - 1.0).abs() < 0.02, "{used:#?}");
    assert!((used.stretch - 2.0).abs() < 0.02 && used.is_finer, "{used:#?}");
    assert!(used.lines_when_close < used.lines && used.found > 0 && used.not_found == 0, "{used:#?}");
    assert!(used.misalignment < 1.0 && used.is_below, "{used:#?}");
    assert!(!used.labels.iter().any(|label| label.contains("coredns")), "the constant rest shows: {used:#?}");
}

fn inspect(folder: &Path, scheme: u8) -> Findings {
    // In a network namespace of its own, since a browser calls home.
    let said = Command::new("unshare")
        .args(["--net", "chromium", "--headless", "--disable-gpu", "--no-first-run", "--dump-dom"])
        .arg("--virtual-time-budget=20000")
        .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"))
        .args(["--allow-file-access-from-files", &format!("--blink-settings=preferredColorScheme={scheme}")])
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .arg(folder.join("inspect.html"))
        .exits(0);
    let encoded =
        said.line_with("<output>findings=").split(['<', '>']).find(|part| part.starts_with("findings="));
    let (_, json) = form_urlencoded::parse(encoded.unwrap().as_bytes()).next().unwrap();
    serde_json::from_str(&json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

#[test]
#[ignore = "needs chromium on PATH; `just browser` and CI run it"]
fn the_report_is_legible_and_a_failure_leads_to_its_moment_and_its_logs() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    // The second time, the folder also holds the first copy of the run.
    let saved = fixture("format-1/saved");
    for folders in [&[&*saved][..], &[&*saved, out.path()]] {
        unkind("report").args(folders).arg("--out").arg(out.path()).exits(1);
    }
    fs::copy(fixture("inspect.html"), out.path().join("inspect.html")).unwrap();

    let (dark, light) = (inspect(out.path(), 0), inspect(out.path(), 1));
    assert!(dark.brightness < 0.1 && light.brightness > 0.8, "{dark:#?}\n{light:#?}");
    for page in [dark, light] {
        assert_eq!(page.title, "unkind: fail");
        assert!(page.about.contains("<script>") && page.about.contains("<b>this</b>"), "{page:#?}");
        assert!(page.least_contrast >= 4.5 && !page.is_too_wide, "{page:#?}");
        assert!(page.fetched == 0 && page.dead_links.is_empty(), "{page:#?}");
        assert!(page.shows_moment && page.shows_logs, "{page:#?}");
        assert_usable(&page.used);
        for shape in ["shade", "good", "timeout", "life"] {
            assert!(page.drawn.iter().any(|drawn| drawn == shape), "no {shape} is drawn: {page:#?}");
        }
    }
}
