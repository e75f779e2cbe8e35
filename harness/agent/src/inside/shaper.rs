//! Delay and bandwidth. Not every kernel has netem, so packets wait in a queue in user space.

use std::collections::{BTreeMap, VecDeque};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::Result;
use nfq::{Message, Queue, Verdict};

use crate::protocol::Shaping;

/// What a rate limit buffers before it drops, as a router would.
const BUFFER: Duration = Duration::from_millis(200);

/// Its place in an IP header.
const SOURCE_ADDRESS: std::ops::Range<usize> = 12..16;

impl Shaping {
    /// When a packet leaves, if the one before it leaves at `last`; `None` drops it.
    /// Packets never overtake, since TCP would take that for loss.
    fn departure(&self, now: Instant, last: Instant, bytes: usize, chance: f64) -> Option<Instant> {
        match self.bytes_per_second {
            Some(_) if last > now + BUFFER => None,
            Some(rate) => Some(last.max(now) + Duration::from_secs_f64(bytes as f64 / rate.max(1) as f64)),
            None => Some(
                last.max(now + self.delay.saturating_sub(self.jitter) + self.jitter.mul_f64(2.0 * chance)),
            ),
        }
    }

    pub fn run(&self, has_begun: impl FnOnce() -> Result<()>, is_wanted: impl Fn() -> bool) -> Result<()> {
        let mut queue = Queue::open()?;
        queue.bind(self.queue)?;
        queue.set_copy_range(self.queue, 20)?;
        queue.set_queue_max_len(self.queue, 65_536)?;
        queue.set_nonblocking(true);
        has_begun()?;
        let mut random = fastrand::Rng::with_seed(self.queue.into());
        let mut lines: BTreeMap<Vec<u8>, VecDeque<(Instant, Message)>> = BTreeMap::new();
        while is_wanted() {
            let now = Instant::now();
            for waiting in lines.values_mut() {
                while let Some((_, mut packet)) = waiting.pop_front_if(|(due, _)| *due <= now) {
                    packet.set_verdict(Verdict::Accept);
                    queue.verdict(packet)?;
                }
            }
            match queue.recv() {
                Ok(mut packet) => {
                    let source = packet.get_payload().get(SOURCE_ADDRESS).filter(|_| self.is_per_source);
                    let waiting = lines.entry(source.unwrap_or_default().to_vec()).or_default();
                    let last = waiting.back().map_or(now, |(due, _)| *due);
                    match self.departure(now, last, packet.get_original_len(), random.f64()) {
                        Some(due) => waiting.push_back((due, packet)),
                        None => {
                            packet.set_verdict(Verdict::Drop);
                            queue.verdict(packet)?;
                        }
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                // The answer to a verdict on a packet that is gone. The kernel empties the queue
                // whenever a filter is removed, as by another fault's heal.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_leave_in_order_and_at_the_rate() {
        let (now, ms) = (Instant::now(), Duration::from_millis);
        let delay = Shaping { delay: ms(100), jitter: ms(20), ..Shaping::default() };
        assert_eq!(delay.departure(now, now, 0, 0.0), Some(now + ms(80)));
        assert_eq!(delay.departure(now, now, 0, 1.0), Some(now + ms(120)));
        assert_eq!(delay.departure(now, now + ms(110), 0, 0.0), Some(now + ms(110)));
        let limit = Shaping { bytes_per_second: Some(8000), ..Shaping::default() };
        assert_eq!(limit.departure(now, now + ms(100), 1000, 0.0), Some(now + ms(225)));
        assert_eq!(limit.departure(now, now + ms(300), 1000, 0.0), None);
    }
}
