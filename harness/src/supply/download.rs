//! Downloads, each checked against a published SHA-256.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};

use super::Program;
use super::home::hex;
use crate::wait::seconds;

const MIRROR: &str = "UNKIND_DOWNLOAD_MIRROR";

pub async fn text(url: &str) -> Result<String> {
    curl(url).run().await.with_context(|| failure(url))
}

/// Downloads a file whose checksum is published at its own address plus `suffix`.
pub async fn published(url: &str, suffix: &str, to: &Path) -> Result<()> {
    let checksum = text(&format!("{url}{suffix}")).await?;
    verified(url, checksum.split_whitespace().next().unwrap_or_default(), to).await
}

pub async fn verified(url: &str, checksum: &str, to: &Path) -> Result<()> {
    curl(url).save_to(to).run().await.with_context(|| failure(url))?;
    let found = hex(digest(&SHA256, &std::fs::read(to)?).as_ref());
    ensure!(
        found.eq_ignore_ascii_case(checksum),
        "{url} has the SHA-256 {found}, not the published `{checksum}`; try again, or check {MIRROR}"
    );
    Ok(())
}

fn curl(url: &str) -> Program {
    let mirror = std::env::var(MIRROR).ok().filter(|mirror| !mirror.is_empty());
    Program::new("curl")
        .args(["--fail", "--silent", "--show-error", "--location", "--connect-timeout", "20"])
        .args(["--speed-limit", "1000", "--speed-time", "60", "--url"])
        .arg(mirror.map_or(url.to_owned(), |mirror| through(&mirror, url)))
        .limit(seconds(900))
}

fn failure(url: &str) -> String {
    format!("cannot download {url}; without internet access, set {MIRROR} or use `--source packages`")
}

fn through(mirror: &str, url: &str) -> String {
    format!("{}/{}", mirror.trim_end_matches('/'), url.splitn(4, '/').nth(3).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_replaces_the_scheme_and_the_host() {
        let url = through("http://127.0.0.1:81/", "https://files.invalid/a/b");
        assert_eq!(url, "http://127.0.0.1:81/a/b");
    }
}
