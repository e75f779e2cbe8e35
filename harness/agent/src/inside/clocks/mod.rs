//! Moving the wall clock of some processes. They read it through the vDSO, a page of code that the kernel maps
//! into each. We change a process's own copy of that page, which its children inherit. A new program gets a
//! fresh copy, so whatever may start one is traced, and it is changed before its first instruction.

mod code;
mod keeper;
mod roles;
mod trace;
mod vdso;

pub use keeper::{count, keep_shifted, reset};
