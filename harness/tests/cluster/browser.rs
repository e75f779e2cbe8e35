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
}

fn inspect(folder: &Path, scheme: u8) -> Findings {
    // In a network namespace of its own, since a browser calls home.
    let said = Command::new("unshare")
        .args(["--net", "chromium", "--headless", "--disable-gpu", "--no-first-run", "--dump-dom"])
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
    unkind("report").arg(fixture("format-1/saved")).arg("--out").arg(out.path()).exits(1);
    fs::copy(fixture("inspect.html"), out.path().join("inspect.html")).unwrap();

    let (dark, light) = (inspect(out.path(), 0), inspect(out.path(), 1));
    assert!(dark.brightness < 0.1 && light.brightness > 0.8, "{dark:#?}\n{light:#?}");
    for page in [dark, light] {
        assert_eq!(page.title, "unkind: fail");
        assert!(page.about.contains("<script>") && page.about.contains("<b>this</b>"), "{page:#?}");
        assert!(page.least_contrast >= 4.5 && !page.is_too_wide, "{page:#?}");
        assert!(page.fetched == 0 && page.dead_links.is_empty(), "{page:#?}");
        assert!(page.shows_moment && page.shows_logs, "{page:#?}");
        for shape in ["shade", "good", "timeout", "life"] {
            assert!(page.drawn.iter().any(|drawn| drawn == shape), "no {shape} is drawn: {page:#?}");
        }
    }
}
