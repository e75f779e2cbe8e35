//! Downloads, each checked against a published SHA-256.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ring::digest::SHA256;
use tokio::io::AsyncWriteExt;
use unkind_agent::wait::seconds;

use crate::local::{hex, traced};

const MIRROR: &str = "UNKIND_DOWNLOAD_MIRROR";

pub async fn text(url: &str) -> Result<String> {
    let read = async { Ok(get(url).await?.text().await?) };
    traced(format!("GET {url}"), read).await.with_context(|| failure(url))
}

/// Downloads a file whose checksum is published at its own address plus `suffix`.
pub async fn published(url: &str, suffix: &str, to: &Path) -> Result<()> {
    let checksum = text(&format!("{url}{suffix}")).await?;
    verified(url, checksum.split_whitespace().next().unwrap_or_default(), to).await
}

pub async fn verified(url: &str, checksum: &str, to: &Path) -> Result<()> {
    let found = traced(format!("GET {url}"), save(url, to)).await.with_context(|| failure(url))?;
    ensure!(
        found.eq_ignore_ascii_case(checksum),
        "{url} has the SHA-256 {found}, not the published `{checksum}`; try again, or check {MIRROR}"
    );
    Ok(())
}

/// Returns the SHA-256 of what it saved.
async fn save(url: &str, to: &Path) -> Result<String> {
    let (mut response, mut file) = (get(url).await?, tokio::fs::File::create(to).await?);
    let mut hash = ring::digest::Context::new(&SHA256);
    while let Some(chunk) = response.chunk().await? {
        hash.update(&chunk);
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(hex(hash.finish().as_ref()))
}

/// It trusts the system's authorities, and obeys the usual proxy variables.
async fn get(url: &str) -> Result<reqwest::Response> {
    #[expect(deprecated, reason = "ring is the one provider that builds without cmake")]
    tokio_rustls::rustls::crypto::ring::default_provider().install_default().ok();
    let mirror = std::env::var(MIRROR).ok().filter(|mirror| !mirror.is_empty());
    let address = mirror.map_or(url.to_owned(), |mirror| through(&mirror, url));
    let client = match builder().build() {
        // A system that has no authorities can still use a plain mirror.
        Err(_) if address.starts_with("http://") => builder().tls_certs_only([]).build(),
        built => built,
    };
    Ok(client?.get(address).send().await?.error_for_status()?)
}

fn builder() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().user_agent("unkind").connect_timeout(seconds(20));
    builder.read_timeout(seconds(60)).timeout(seconds(900))
}

fn failure(url: &str) -> String {
    format!("cannot download {url}; without internet access, set {MIRROR} or use `--source packages`")
}

fn through(mirror: &str, url: &str) -> String {
    let scheme = if mirror.contains("://") { "" } else { "http://" };
    format!("{scheme}{}/{}", mirror.trim_end_matches('/'), url.splitn(4, '/').nth(3).unwrap_or_default())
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
