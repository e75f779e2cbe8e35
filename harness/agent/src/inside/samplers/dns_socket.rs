//! Many DNS questions on one UDP socket, as a long-lived resolver asks them.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::Result;
use hickory_proto::op::Message;
use netlink_packet_netfilter::conntrack::Protocol;
use tokio::net::UdpSocket;
use tokio::sync::{OnceCell, broadcast};
use tokio_util::task::AbortOnDropHandle;

use super::notes::Notes;
use crate::inside::conntrack::Conntrack;
use crate::inside::dns::question;

type Heard = Result<Arc<Message>, ErrorKind>;

/// An error does not end a UDP socket, so it keeps its port for good.
pub struct DnsSocket {
    server: SocketAddrV4,
    conntrack: Conntrack,
    open: OnceCell<(Arc<UdpSocket>, AbortOnDropHandle<()>)>,
    heard: broadcast::Sender<Heard>,
    asked: AtomicU16,
}

async fn listen(socket: Arc<UdpSocket>, heard: broadcast::Sender<Heard>) {
    let mut bytes = [0; 4096];
    loop {
        let news = match socket.recv(&mut bytes).await {
            Ok(length) => {
                Message::from_vec(&bytes[..length]).map(Arc::new).map_err(|_| ErrorKind::InvalidData)
            }
            Err(error) => Err(error.kind()),
        };
        heard.send(news).ok();
    }
}

impl DnsSocket {
    pub fn new(server: SocketAddrV4, conntrack: Conntrack) -> Self {
        Self {
            server,
            conntrack,
            open: OnceCell::new(),
            heard: broadcast::Sender::new(4096),
            asked: 0.into(),
        }
    }

    pub async fn ask(&self, name: &str, notes: &Notes) -> Result<Message> {
        let open = self.open.get_or_try_init(|| async {
            let socket = Arc::new(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?);
            socket.connect(self.server).await?;
            let listener = tokio::spawn(listen(socket.clone(), self.heard.clone()));
            anyhow::Ok((socket, AbortOnDropHandle::new(listener)))
        });
        let ((socket, _), mut heard, mut question) = (open.await?, self.heard.subscribe(), question(name)?);
        question.metadata.id = self.asked.fetch_add(1, Ordering::Relaxed);
        socket.send(&question.to_vec()?).await?;
        notes.leads_to(self.conntrack.peer(Protocol::Udp, socket.local_addr()?, self.server.into()));
        loop {
            let answer = heard.recv().await?.map_err(std::io::Error::from)?;
            if answer.metadata.id == question.metadata.id {
                return Ok(Arc::unwrap_or_clone(answer));
            }
        }
    }
}
