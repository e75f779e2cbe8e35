//! One TCP connection, closed as soon as it is made.

use std::net::SocketAddrV4;

use tokio::net::TcpStream;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use crate::sampling::schedule::{self, Samples};

pub fn samples(address: SocketAddrV4, cadence: Cadence) -> Samples {
    schedule::requests(cadence, move || async move { Ok(connect(address).await.map(|_| Outcome::Ok)?) })
}

/// A connection that ends with a reset. An orderly close holds its port for a minute, and a fast
/// probe would run out of ports.
pub async fn connect(address: SocketAddrV4) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_zero_linger().map(|()| stream)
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
        let client = connect(address).await.unwrap();
        let (mut accepted, _) = server.accept().unwrap();
        drop(client);
        assert_eq!(accepted.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}
