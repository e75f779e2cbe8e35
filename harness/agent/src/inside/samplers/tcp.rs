//! One TCP connection: closed as soon as it is made, or kept.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddrV4};
use std::sync::Arc;

use anyhow::Result;
use netlink_packet_netfilter::conntrack::Protocol;
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use super::notes::{Notes, noting};
use crate::inside::conntrack::Conntrack;
use crate::inside::transport::connect;
use crate::sampling::schedule::{self, Samples};

pub fn samples(address: SocketAddrV4, cadence: Cadence) -> Samples {
    schedule::requests(cadence, move || async move { Ok(connect(address, None).await.map(|_| Outcome::Ok)?) })
}

struct Kept {
    address: SocketAddrV4,
    conntrack: Conntrack,
    /// How many of the kernel's probes, one a second, may go unanswered.
    patience: u32,
    open: Mutex<Option<(TcpStream, IpAddr)>>,
}

pub fn kept_samples(address: SocketAddrV4, cadence: Cadence, conntrack: Conntrack) -> Samples {
    let patience = cadence.timeout.as_secs_f64().ceil() as u32;
    let kept = Arc::new(Kept { address, conntrack, patience, open: Mutex::default() });
    noting(cadence, move |notes| kept.clone().look(notes), schedule::reply)
}

/// Passes over what the other end has said, to see whether it has ended.
fn still_stands(stream: &TcpStream) -> io::Result<()> {
    for _ in 0..16 {
        match stream.try_read(&mut [0; 4096]) {
            Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other end closed it")),
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            read => read?,
        };
    }
    Ok(())
}

impl Kept {
    async fn look(self: Arc<Self>, notes: Notes) -> Result<Outcome> {
        let mut open = self.open.lock().await;
        let (stream, peer) = match open.take() {
            Some(kept) => kept,
            None => self.connect().await?,
        };
        notes.leads_to(peer);
        still_stands(&stream).inspect_err(|error| notes.broke(&error.to_string()))?;
        *open = Some((stream, peer));
        Ok(Outcome::Ok)
    }

    /// Nothing may be sent in an unknown protocol, so only the kernel's own probes can show a hang.
    async fn connect(&self) -> Result<(TcpStream, IpAddr)> {
        let stream = connect(self.address, None).await?;
        setsockopt(&stream, sockopt::TcpKeepIdle, &1)?;
        setsockopt(&stream, sockopt::TcpKeepInterval, &1)?;
        setsockopt(&stream, sockopt::TcpKeepCount, &self.patience)?;
        setsockopt(&stream, sockopt::KeepAlive, &true)?;
        let peer = self.conntrack.peer(Protocol::Tcp, stream.local_addr()?, self.address.into());
        Ok((stream, peer))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{ErrorKind, Read};
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    #[tokio::test]
    async fn a_connection_ends_with_a_reset_and_so_frees_its_port() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, server.local_addr().unwrap().port());
        let client = connect(address, None).await.unwrap();
        let (mut accepted, _) = server.accept().unwrap();
        drop(client);
        assert_eq!(accepted.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}
