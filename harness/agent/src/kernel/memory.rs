//! How much memory is free.

use std::fs;

/// In bytes.
pub fn available_memory() -> Option<u64> {
    available_in(&fs::read_to_string("/proc/meminfo").ok()?)
}

fn available_in(meminfo: &str) -> Option<u64> {
    let line = meminfo.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    line.split_whitespace().next()?.parse::<u64>().ok()?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_read_in_bytes() {
        assert_eq!(available_in("MemFree: 1 kB\nMemAvailable:    2 kB\n"), Some(2048));
        assert_eq!(available_in("MemFree: 1 kB\n"), None);
    }
}
