//! Telling a live run's things from kept ones and from orphans.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;

use crate::cluster::{SLOTS, Slot};
use crate::engine::{Engine, Owned};
use crate::local::{Home, Lock};

const SEATS: usize = 64;

/// Shows other invocations that this one is live. Containers that build images belong to no slot,
/// so no slot's lock speaks for them.
pub struct Presence {
    pub home: Home,
    /// `None` if all are taken.
    seat: Option<(usize, Lock)>,
}

impl Presence {
    pub fn announce(home: Home) -> Result<Self> {
        for number in 0..SEATS {
            if let Some(lock) = try_seat(&home, number)? {
                return Ok(Self { home, seat: Some((number, lock)) });
            }
        }
        Ok(Self { home, seat: None })
    }

    pub fn is_alone(&self) -> Result<bool> {
        let own = self.seat.as_ref().map(|(number, _)| *number);
        for number in (0..SEATS).filter(|number| Some(*number) != own) {
            if try_seat(&self.home, number)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn try_seat(home: &Home, number: usize) -> Result<Option<Lock>> {
    home.try_lock(&format!("invocation-{number}"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    Kept,
    Orphan,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

pub fn state(presence: &Presence, thing: &Owned) -> Result<State> {
    let is_free = match thing.slot {
        None => presence.is_alone()?,
        Some(number) => {
            let slot = Slot::new(&presence.home, number)?;
            if slot.is_kept() {
                return Ok(State::Kept);
            }
            slot.try_lock(&presence.home)?.is_some()
        }
    };
    Ok(if is_free { State::Orphan } else { State::Running })
}

fn kept(home: &Home) -> impl Iterator<Item = u8> {
    (1..=SLOTS).filter(|number| Slot::new(home, *number).is_ok_and(|slot| slot.is_kept()))
}

pub fn any_kept(home: &Home) -> bool {
    kept(home).next().is_some()
}

/// Removes orphans, and kept clusters if asked to. Says how many things that was.
pub async fn sweep(presence: &Presence, engine: &dyn Engine, kept_too: bool) -> Result<usize> {
    let home = &presence.home;
    let mut things = engine.owned().await?;
    let mut numbers: BTreeSet<u8> = things.iter().filter_map(|thing| thing.slot).collect();
    // A kept mark may outlive its cluster.
    numbers.extend(kept(home));
    let mut removed = 0;
    for number in numbers {
        let slot = Slot::new(home, number)?;
        // Held throughout, so that no run moves in meanwhile.
        let Some(_lock) = slot.try_lock(home)? else { continue };
        if kept_too || !slot.is_kept() {
            removed += slot.clear(engine).await?;
        }
    }
    things.retain(|thing| thing.slot.is_none());
    if !things.is_empty() && presence.is_alone()? {
        engine.remove(&things).await?;
        removed += things.len();
    }
    Ok(removed)
}
