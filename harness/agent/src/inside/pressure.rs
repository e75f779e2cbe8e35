//! Bounded use of CPU and memory.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::output::announce;
use crate::kernel::memory::available_memory;

fn forever() -> ! {
    loop {
        std::thread::park();
    }
}

pub fn burn(cores: f64) -> Result<()> {
    let period = Duration::from_millis(20);
    let busy = period.mul_f64(cores / cores.ceil());
    for _ in 0..cores.ceil() as u32 {
        std::thread::spawn(move || {
            loop {
                let start = Instant::now();
                while start.elapsed() < busy {}
                std::thread::sleep(period.saturating_sub(busy));
            }
        });
    }
    announce()?;
    forever()
}

pub fn take_memory(bytes: u64) -> Result<()> {
    // A container shares the host's memory, and the host must not be the one to suffer.
    let available = available_memory().context("reading the free memory")?;
    ensure!(bytes <= available / 2, "that is more than half of the {} MiB free", available >> 20);
    let _taken = std::hint::black_box(vec![1u8; bytes.try_into()?]);
    announce()?;
    forever()
}
