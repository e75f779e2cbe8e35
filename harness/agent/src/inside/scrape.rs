//! Fetching a page of metrics, of which only a few lines are passed on.

use std::collections::HashSet;

use anyhow::Result;
use unkind_core::vocabulary::Outcome;

use super::http_client::fetch;
use crate::protocol::{Scrape, Scraped};
use crate::sampling::classify;
use crate::wait::limited;

pub async fn scrape(Scrape { request, names, limit }: Scrape) -> Result<Scraped> {
    let page = match limited(limit, "the scrape", fetch(&request)).await {
        Err(error) if classify(&error) == Outcome::Refused => return Ok(Scraped::Refused),
        page => page?,
    };
    let (page, mut met) = (String::from_utf8_lossy(&page), HashSet::new());
    let lines = page.lines().filter(|line| match names.is_empty() {
        true => !line.starts_with('#') && met.insert(line.split(['{', ' ']).next()),
        false => names.iter().any(|name| line.starts_with(name)),
    });
    Ok(Scraped::Lines(lines.map(str::to_owned).collect()))
}
