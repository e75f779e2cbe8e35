//! What happened in a run: typed events on one clock.

mod call;
mod event;
mod line;
mod operation;
mod redact;
mod sample;
mod state;

pub use call::SeenCall;
pub use event::{Begin, ContainerChange, Event, HISTORY_FILE, HISTORY_FORMAT, PULSE, PULSE_CADENCE, Stamped};
pub use line::{as_line, parse_line};
pub use operation::{Access, Ending, Found, Key, Operation};
pub use redact::{REDACTED, Secrets};
pub use sample::{Cadence, Reply, Rise, Sample};
pub use state::{Namesakes, State};
