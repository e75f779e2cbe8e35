//! `watch`: a round for each save of a file, on a cluster that was made ready meanwhile.

mod draft;
mod rounds;
mod saves;
mod session;
mod stamps;

pub use saves::Saves;
pub use session::watch;
