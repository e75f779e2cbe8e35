//! Hashes as names.

use ring::digest::SHA256;

/// A short name for some content.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut hash = ring::digest::Context::new(&SHA256);
    for part in parts {
        hash.update(&part.len().to_le_bytes());
        hash.update(part);
    }
    hex(&hash.finish().as_ref()[..6])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
