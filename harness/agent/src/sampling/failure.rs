//! From an error to the way in which a request failed.

use std::error::Error;
use std::io::{self, ErrorKind};

use unkind_core::vocabulary::Outcome;

pub fn classify(error: &anyhow::Error) -> Outcome {
    within(error.as_ref()).unwrap_or(Outcome::Failed)
}

/// The deepest cause that says anything is the most exact.
fn within(error: &(dyn Error + 'static)) -> Option<Outcome> {
    cause(error).and_then(within).or_else(|| recognise(error))
}

/// Like `source`, and it sees into an I/O error, which hides what it wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner),
        None => error.source(),
    }
}

fn recognise(error: &(dyn Error + 'static)) -> Option<Outcome> {
    if error.is::<tokio::time::error::Elapsed>() {
        return Some(Outcome::Timeout);
    }
    if error.is::<tokio_rustls::rustls::Error>() {
        return Some(Outcome::Tls);
    }
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return (error.is_incomplete_message() || error.is_canceled() || error.is_closed())
            .then_some(Outcome::Reset);
    }
    match error.downcast_ref::<io::Error>()?.kind() {
        ErrorKind::TimedOut => Some(Outcome::Timeout),
        ErrorKind::ConnectionRefused => Some(Outcome::Refused),
        ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted => Some(Outcome::Reset),
        ErrorKind::BrokenPipe | ErrorKind::UnexpectedEof => Some(Outcome::Reset),
        ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable | ErrorKind::NetworkDown => {
            Some(Outcome::Unreachable)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_found_under_its_wrappers() {
        let refused = io::Error::other(io::Error::from(ErrorKind::ConnectionRefused));
        assert_eq!(classify(&anyhow::Error::new(refused).context("connecting")), Outcome::Refused);
        let tls = io::Error::new(ErrorKind::InvalidData, tokio_rustls::rustls::Error::DecryptError);
        assert_eq!(classify(&tls.into()), Outcome::Tls);
        assert_eq!(classify(&anyhow::anyhow!("something else")), Outcome::Failed);
    }
}
