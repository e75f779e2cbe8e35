//! Reading the files that users give us, and saying what is wrong with them.

mod build;
mod folders;
pub mod images;
pub mod kind_patches;
pub mod kustomize;
pub mod manifest;
mod nesting;
mod problem;
mod text;

pub use build::check_build;
pub use folders::{is_in_chart, yaml_files};
pub use nesting::{refuse_deep, too_deep};
pub use problem::{Problem, Problems};
pub use text::{glance, read_text, syntax_problem};
