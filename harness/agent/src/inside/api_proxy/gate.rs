//! The queue in which the first packet of a connection waits until it is known whose it is.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use anyhow::Result;
use nfq::{Message, Queue, Verdict};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{mpsc, oneshot};

use crate::protocol::api_proxy::{DIVERTED, PROXY_QUEUE, REFUSED};

/// The longest IP header, and the ports that follow it.
const HEAD: u16 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
}

#[derive(Clone, Copy)]
pub enum Course {
    Pass,
    Divert,
    Refuse,
    Drop,
}

pub type Question = (Opening, oneshot::Sender<Course>);

impl Opening {
    fn of(packet: &[u8]) -> Option<Self> {
        let ports = usize::from(packet.first()? & 0xf) * 4;
        let end = |address: usize, port: usize| {
            let address = Ipv4Addr::from(*packet.get(address..)?.first_chunk::<4>()?);
            Some(SocketAddrV4::new(address, u16::from_be_bytes(*packet.get(port..)?.first_chunk()?)))
        };
        Some(Self { from: end(12, ports)?, to: end(16, ports + 2)? })
    }
}

pub struct Gate(Queue);

impl Gate {
    pub fn open() -> Result<Self> {
        let mut queue = Queue::open()?;
        queue.bind(PROXY_QUEUE)?;
        queue.set_copy_range(PROXY_QUEUE, HEAD)?;
        Ok(Self(queue))
    }

    fn release(&mut self, mut packet: Message, course: Course) -> Result<()> {
        match course {
            Course::Divert => packet.set_nfmark(packet.get_nfmark() | DIVERTED),
            Course::Refuse => packet.set_nfmark(packet.get_nfmark() | REFUSED),
            Course::Pass | Course::Drop => {}
        }
        packet.set_verdict(if matches!(course, Course::Drop) { Verdict::Drop } else { Verdict::Accept });
        Ok(self.0.verdict(packet)?)
    }

    /// No packet waits for another, since an answer may itself need a new connection.
    pub fn run(mut self, questions: &mpsc::UnboundedSender<Question>) -> Result<()> {
        let mut waiting: Vec<(Message, oneshot::Receiver<Course>)> = Vec::new();
        loop {
            for (packet, mut answer) in std::mem::take(&mut waiting) {
                match answer.try_recv() {
                    Err(TryRecvError::Empty) => waiting.push((packet, answer)),
                    course => self.release(packet, course.unwrap_or(Course::Pass))?,
                }
            }
            self.0.set_nonblocking(!waiting.is_empty());
            match self.0.recv() {
                Ok(packet) => {
                    let (asker, answer) = oneshot::channel();
                    if let Some(opening) = Opening::of(packet.get_payload()) {
                        questions.send((opening, asker))?;
                    }
                    waiting.push((packet, answer));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_micros(500))
                }
                // The answer to a verdict on a packet that is gone, as all are when any filter is removed.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ports_follow_a_header_of_any_length() {
        let packet = [&[0x46][..], &[0; 11], &[10, 0, 0, 1, 10, 0, 0, 2], &[0; 4], &[1, 0, 1, 187]].concat();
        let (from, to) = ("10.0.0.1:256".parse().unwrap(), "10.0.0.2:443".parse().unwrap());
        assert_eq!(Opening::of(&packet), Some(Opening { from, to }));
        assert!((0..packet.len()).all(|length| Opening::of(&packet[..length]).is_none()));
    }
}
