//! What people and machines read about runs. Every report is a function of the runs' folders.

mod audited;
mod compare;
mod explored;
mod files;
#[cfg(test)]
pub mod fixtures;
mod history_file;
mod html;
mod junit;
mod markdown;
mod plain;
mod repeats;
mod reuse;
mod run;
mod saved;
mod shard;
mod suite;
mod terminal;
#[cfg(test)]
mod tests;
mod text;

pub use audited::{AuditCheck, Audited, Checked, Figure, Finding, Outcome};
pub use explored::{Explored, Found, Searched};
pub use files::{PAGE_FILE, copy_run};
pub use history_file::{HistoryWriter, read_history};
pub use reuse::{earlier_report, remove_earlier_report};
pub use run::{Check, RunReport, label};
pub use saved::save_scenario;
pub use shard::Shard;
pub use suite::Report;
pub use terminal::{Live, Terminal};
